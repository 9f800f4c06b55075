"""A record as it is stored."""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, cast

from mnemeter.model.record import HALF_LIFE_DAYS, Decay, Record, Result
from mnemeter.model.scope import SENSITIVITIES, BucketName, Scope
from mnemeter.model.times import DAY, SECOND, from_micros, optional_time
from mnemeter.text.secrets import masked_kinds


@dataclass(slots=True)
class Row:
    text: str
    type: str
    project: str
    at: int
    sensitivity: int = 1
    id: str = field(default_factory=lambda: "m_" + secrets.token_hex(10))
    seq: int = -1
    """Its place in the bucket, in order of writing. Never reused."""
    status: str = "active"
    confidence: float = 1.0
    pinned: int = 0
    created_at: int = 0
    updated_at: int = 0
    retired_at: int | None = None
    """When it stopped being current; None while it is."""
    expires: int | None = None
    valid_from: int | None = None
    valid_until: int | None = None
    salience: float = 1.0
    """As it stood at `anchored_at`."""
    anchored_at: int = 0
    reinforced_at: int | None = None
    half_life: int | None = None
    """None means the default of its type."""
    salience_floor: float = 0.0
    gain: float = 0.2
    prunable: int = 1
    feedback: float = 0.0
    previous: int | None = None
    """The message before it in its thread."""
    session: int | None = None
    """The first message of its unbroken stretch of conversation."""
    digest: int | None = None
    key: str | None = None
    thread: str | None = None
    role: str | None = None
    speaker: str | None = None
    message_id: str | None = None
    # From here on the columns hold JSON, or NULL when empty.
    tags: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    payload: dict[str, Any] = field(default_factory=dict)
    provenance: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_columns(cls, values: Sequence[Any]) -> Row:
        tags, metadata, payload, provenance = values[_FIRST_JSON:]
        documents: tuple[Any, ...] = (
            json.loads(tags) if tags else [],
            json.loads(metadata) if metadata else {},
            json.loads(payload) if payload else {},
            json.loads(provenance) if provenance else [],
        )
        return cls(*values[:_FIRST_JSON], *documents)

    def to_columns(self) -> list[Any]:
        values = _values(self)
        documents = (json.dumps(item, ensure_ascii=False) if item else None for item in values[_FIRST_JSON:])
        return [*values[:_FIRST_JSON], *documents]

    def in_force(self, moment: int) -> bool:
        """Whether it is inside its validity window and has not expired."""
        started = self.valid_from is None or self.valid_from <= moment
        return started and all(end is None or moment < end for end in (self.expires, self.valid_until))

    @property
    def effective_half_life(self) -> int:
        return self.half_life or HALF_LIFE_DAYS[self.type] * DAY

    def salience_at(self, moment: int) -> float:
        """Computed from the anchor, so that it cannot depend on how often anything runs."""
        if self.retired_at is not None and self.retired_at <= moment:
            return 0.0
        elapsed = 0 if self.pinned else max(0, moment - self.anchored_at)
        return max(self.salience_floor, self.salience * math.exp2(-elapsed / self.effective_half_life))

    def to_record(self, bucket: BucketName, now: int) -> Record:
        # Filled in and then frozen, which is five times as fast as `Record(...)`. A resent thread
        # makes thousands of records on every turn.
        record = _Unfrozen()
        record.id = self.id
        record.text = self.text
        record.type = self.type
        record.scope = _scope(bucket, self.project)
        record.status = self.status
        record.sensitivity = SENSITIVITIES[self.sensitivity]
        record.confidence = self.confidence
        record.pinned = bool(self.pinned)
        record.key = self.key
        record.tags = tuple(self.tags)
        record.metadata = self.metadata
        record.at = _time(self.at)
        record.created_at = _time(self.created_at)
        record.updated_at = _time(self.updated_at)
        record.expires = optional_time(self.expires)
        record.thread = self.thread
        record.role = self.role
        record.speaker = self.speaker
        record.message_id = self.message_id
        record.payload = self.payload
        record.provenance = tuple(self.provenance)
        record.valid_from = optional_time(self.valid_from)
        record.valid_until = optional_time(self.valid_until)
        record.retired_at = optional_time(self.retired_at)
        record.salience = self.salience_at(now)
        record.reinforced_at = _time(self.reinforced_at or self.created_at)
        record.masked = masked_kinds(self.text, self.tags, self.metadata, self.payload, self.provenance)
        record.decay = _decay(self.effective_half_life, self.salience_floor, self.gain, self.prunable)
        record.redacted = False
        record.__class__ = Record
        return cast(Record, record)


_Unfrozen: Any = type("_Unfrozen", (Result,), {"__slots__": Record.__slots__})
_time = lru_cache(maxsize=64)(from_micros)


@lru_cache(maxsize=64)
def _decay(half_life: int, floor: float, gain: float, prunable: int) -> Decay:
    return Decay(half_life=half_life / SECOND, floor=floor, gain=gain, prunable=bool(prunable))


@lru_cache(maxsize=1)
def _scope(bucket: BucketName, project: str) -> Scope:
    return Scope(*(part or None for part in (*bucket, project)))


COLUMNS = tuple(column.name for column in fields(Row))
_FIRST_JSON = COLUMNS.index("tags")
_values = attrgetter(*COLUMNS)
