"""What the engine returns: records, hits and pages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from datetime import datetime
from typing import Any, Final, Literal, get_args

from mnemeter.model.scope import Scope

MemoryType = Literal["semantic", "episodic", "working", "competence", "plan_graph", "entity"]
MEMORY_TYPES: Final[tuple[str, ...]] = get_args(MemoryType)
DOCUMENT: Final = "document"
"""A file on a project's shelf. Reads leave it out unless they ask for this type."""
TYPES: Final = (*MEMORY_TYPES, DOCUMENT)

HALF_LIFE_DAYS: Final = dict(zip(TYPES, (180, 30, 1, 180, 180, 180, 180), strict=True))


_AS_IS = {str, int, float, bool, type(None)}


def plain(value: Any) -> Any:
    """`value` as JSON-ready dicts and lists, with times in ISO 8601."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not isinstance(value, dict) and is_dataclass(value):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, dict | Mapping):  # the first is much the quicker test
        return {key: item if type(item) in _AS_IS else plain(item) for key, item in value.items()}
    return value


class Result:
    """A frozen result that can be turned into JSON."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = plain(self)
        return data


@dataclass(frozen=True, slots=True, kw_only=True)
class Decay(Result):
    """How a record's salience changes."""

    half_life: float | None = None
    """In seconds. None, when writing, means the default of the record's type."""
    floor: float = 0.0
    gain: float = 0.2
    """What one reinforcement adds."""
    prunable: bool = True
    """Whether a pruning policy may erase it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Record(Result):
    id: str
    text: str
    type: str
    scope: Scope
    status: str
    sensitivity: str
    confidence: float
    pinned: bool
    key: str | None
    tags: tuple[str, ...]
    metadata: dict[str, Any] = field(hash=False)
    at: datetime
    created_at: datetime
    updated_at: datetime
    expires: datetime | None
    thread: str | None
    role: str | None
    speaker: str | None
    message_id: str | None
    payload: dict[str, Any] = field(hash=False)
    """The structured content that its type allows; empty for plain text."""
    provenance: tuple[dict[str, Any], ...] = field(hash=False)
    valid_from: datetime | None
    valid_until: datetime | None
    retired_at: datetime | None
    """When it stopped being current."""
    salience: float = field(compare=False)
    """Its importance at the moment it was read, from 0 to 1."""
    reinforced_at: datetime
    decay: Decay
    redacted: bool = False
    masked: tuple[str, ...] = ()
    """The kinds of credential that were masked in it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(Result):
    id: str
    text: str
    """The record's best passage, or all of a short record."""
    score: float
    record: Record
    signals: dict[str, float] = field(hash=False)
    contested: bool = False
    """Whether someone disputes it."""
    outdated: bool = False
    """Whether a later statement replaces it, a caller said so, or the facts drawn from it are retired."""
    replaced_by: str | None = None
    """The id of the record that holds what is true instead, if there is one that this view may see."""

    def compact(self) -> CompactHit:
        record = self.record
        return CompactHit(
            id=self.id,
            text=self.text,
            score=round(self.score, 4),
            at=record.at,
            speaker=record.speaker or record.role,
            contested=self.contested,
            outdated=self.outdated,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class CompactHit(Result):
    """What a prompt needs of a hit."""

    id: str
    text: str
    score: float
    at: datetime
    speaker: str | None
    """A message's speaker, or else its role."""
    contested: bool
    outdated: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry(Result):
    action: str
    at: datetime
    actor: str | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Page(Result):
    items: list[Record]
    cursor: str | None
    """Pass this to `list` for the next page; None on the last."""

    def __iter__(self) -> Iterator[Record]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
