"""A record as it is stored."""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from mnemeter.model.record import HALF_LIFE_DAYS, Decay, Record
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
        documents = (
            empty() if stored is None else json.loads(stored)
            for stored, empty in zip(values[_FIRST_JSON:], (list, dict, dict, list), strict=True)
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
        return Record(
            id=self.id,
            text=self.text,
            type=self.type,
            scope=Scope(*(part or None for part in (*bucket, self.project))),
            status=self.status,
            sensitivity=SENSITIVITIES[self.sensitivity],
            confidence=self.confidence,
            pinned=bool(self.pinned),
            key=self.key,
            tags=tuple(self.tags),
            metadata=self.metadata,
            at=from_micros(self.at),
            created_at=from_micros(self.created_at),
            updated_at=from_micros(self.updated_at),
            expires=optional_time(self.expires),
            thread=self.thread,
            role=self.role,
            speaker=self.speaker,
            message_id=self.message_id,
            payload=self.payload,
            provenance=tuple(self.provenance),
            valid_from=optional_time(self.valid_from),
            valid_until=optional_time(self.valid_until),
            retired_at=optional_time(self.retired_at),
            salience=self.salience_at(now),
            reinforced_at=from_micros(self.reinforced_at or self.created_at),
            masked=masked_kinds(self.text, self.tags, self.metadata, self.payload, self.provenance),
            decay=Decay(
                half_life=self.effective_half_life / SECOND,
                floor=self.salience_floor,
                gain=self.gain,
                prunable=bool(self.prunable),
            ),
        )


COLUMNS = tuple(column.name for column in fields(Row))
_FIRST_JSON = COLUMNS.index("tags")
_values = attrgetter(*COLUMNS)
