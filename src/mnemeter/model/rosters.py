"""Who has memories in a store, and in which conversations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from mnemeter.model.record import Page, Result


@dataclass(frozen=True, slots=True, kw_only=True)
class User(Result):
    name: str | None
    """None is the default user."""
    agents: tuple[str | None, ...]
    records: int
    """The current memories. It is 0 for a user with only documents or retired memories."""
    written_at: datetime
    """When the latest was stored."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Thread(Result):
    name: str
    records: int
    first_at: datetime
    last_at: datetime
    opening: str
    """The start of its first record's text."""


@dataclass(frozen=True, slots=True)
class UserPage(Page):
    items: list[User]  # type: ignore[assignment]

    def __iter__(self) -> Iterator[User]:  # type: ignore[override]
        return iter(self.items)


@dataclass(frozen=True, slots=True)
class ThreadPage(Page):
    items: list[Thread]  # type: ignore[assignment]

    def __iter__(self) -> Iterator[Thread]:  # type: ignore[override]
        return iter(self.items)
