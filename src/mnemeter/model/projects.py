"""What a project's shelf returns."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from mnemeter.model.record import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Document(Result):
    id: str
    name: str
    size: int
    """Of its text, in UTF-8 bytes."""
    updated_at: datetime
    project: str
    sensitivity: str
    masked: tuple[str, ...] = ()
    """The kinds of credential that were masked in it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Excerpt(Result):
    id: str
    name: str
    text: str
    start: int
    total: int
    """The document's length, in characters like `start`."""
    next: int | None
    """The `start` that reads on; None at the end."""
