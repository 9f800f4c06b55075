"""What a reader of a format is given, and what it gives back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mnemeter.files.objects import Json, field_name
from mnemeter.model.scope import View

if TYPE_CHECKING:
    from mnemeter.transfer.importers.sources import Source

TEXT_COLUMNS = ("text", "memory", "content", "message", "note", "body", "fact", "notes")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True, slots=True)
class Settings:
    view: View = View()  # noqa: RUF009 (frozen)
    timezone: str = "UTC"
    format: str | None = None
    text_column: str | None = None
    sensitivity: str = "low"
    date_order: str | None = None

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (field_name(self.text_column),) if self.text_column else TEXT_COLUMNS


@dataclass(slots=True)
class Reading:
    """One pass over all the files."""

    settings: Settings
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    """Sentences for the user."""
    shared: dict[object, Any] = field(default_factory=dict)
    """What a reader keeps from one file to the next."""

    def skip(self, kind: str, count: int = 1) -> None:
        """`kind` is a plural, such as "deleted messages"."""
        if count:
            self.skipped[kind] += count


class Said(NamedTuple):
    thread: str
    message: Json
    """As `add_messages` takes it. One without an `id` is known again by its words and time."""


class Noted(NamedTuple):
    fields: Json
    """The arguments of `remember`."""
    place: str = ""
    """Where an error should point, if more is known than the file."""


class Columns(NamedTuple):
    """A row whose column names say what it is."""

    place: str
    fields: Json


Item = Said | Noted | Columns


class Reader(Protocol):
    """A module that reads one format."""

    def recognises(self, source: Source) -> bool:
        """Judge by `source.head` or `source.samples`."""

    def read(self, source: Source, reading: Reading) -> Iterator[Item]:
        """Called twice, to check and to store. Count all that is left out with `reading.skip`."""
