"""Our records as Membrane's messages, within what its clients can receive."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from google.protobuf.json_format import ParseError

from mnemeter.api.memory import Memory
from mnemeter.model.errors import NotFound
from mnemeter.model.record import HALF_LIFE_DAYS, Record
from mnemeter.model.results import Edge
from mnemeter.server.grpc.descriptors import Json, build

# The stock clients refuse a reply above 4 MiB. The rest is for ids, scores and framing.
REPLY_BYTES = 3 * 1024 * 1024 + 512 * 1024
TRUNCATED = "mnemeter:truncated"
# The Python client reads a salience or confidence of exactly 0 as 1.0.
NEARLY_ZERO = sys.float_info.min

_RECORD_BYTES = 3 * 1024 * 1024
_FRAMING_BYTES = 64
_TRAIL = 100
_SHORT_CHARACTERS = 4000
# Protobuf parsers stop at 100 nested messages, and each JSON level takes three.
_JSON_DEPTH = 24
_PREDICATES = {"forked_from": "derived_from", "merged_from": "derived_from"}
_ACTIONS = {"penalize": "decay"}
_TEXT_FIELDS = {
    "semantic": "object",
    "working": "context_summary",
    "competence": "skill_name",
    "plan_graph": "intent",
    "entity": "canonical_name",
}


@dataclass(slots=True)
class Budget:
    """The room left in one reply."""

    left: int = REPLY_BYTES

    def take(self, messages: Iterable[Any]) -> list[Any]:
        """The leading messages that fit. The others are never built."""
        taken = []
        for message in messages:
            size = message.ByteSize() + _FRAMING_BYTES
            if size > self.left:
                break
            self.left -= size
            taken.append(message)
        return taken


def edge_message(edge: Edge) -> Any:
    return build("GraphEdge", {"source_id": edge.source, **_relation(edge)})


def record_message(view: Memory, record: Record) -> Any:
    """`view` supplies the relations and audit log, as far as it sees them."""
    if record.redacted:
        stub = {"lifecycle": {"decay": {"curve": "exponential"}, "deletion_policy": "auto_prune"}}
        return build("MemoryRecord", _envelope(record) | stub | _weights(0, 0))
    try:
        around, audit = view.relations(record.id), view.audit(record.id)
    except NotFound:  # erased since it was read, which must not fail a whole graph
        around, audit = [], []
    edges = [edge for edge in around if _tells_of(record, edge)][-_TRAIL:]
    salience = 0 if record.retired_at else record.salience
    fields = _envelope(record) | _weights(salience, record.confidence) | {"lifecycle": _lifecycle(record)}
    fields["relations"] = [_relation(edge) for edge in edges if edge.source == record.id]
    whole = {
        "provenance": {"sources": list(record.provenance)},
        "payload": _payload(record, _shallow(record.payload), record.text, edges),
        "interpretation": {"status": "resolved", "summary": record.text},
        "audit_log": [
            {
                "action": _ACTIONS.get(one.action, one.action),
                "actor": one.actor,
                "timestamp": time(one.at),
                "rationale": one.reason,
            }
            for one in audit[-_TRAIL:]
        ],
    }
    if (message := _fitting(fields | whole)) is not None:
        return message
    short = _payload(record, {}, record.text[:_SHORT_CHARACTERS], edges)
    return build("MemoryRecord", fields | {"payload": short, "tags": [*record.tags, TRUNCATED]})


def time(instant: datetime | None) -> str:
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z") if instant else ""


def _fitting(fields: Json) -> Any:
    try:
        message = build("MemoryRecord", fields)
    except (ParseError, OverflowError):  # a stored number that no protobuf field can hold
        return None
    return message if message.ByteSize() <= _RECORD_BYTES else None


def _tells_of(record: Record, edge: Edge) -> bool:
    return edge.source == record.id or edge.predicate == "supersedes"


def _envelope(record: Record) -> Json:
    return {
        "id": record.id,
        "type": record.type,
        "sensitivity": record.sensitivity,
        "scope": record.scope.project,
        "tags": list(record.tags),
        "created_at": time(record.created_at),
        "updated_at": time(record.updated_at),
    }


def _weights(salience: float, confidence: float) -> Json:
    return {"salience": salience or NEARLY_ZERO, "confidence": confidence or NEARLY_ZERO}


def _lifecycle(record: Record) -> Json:
    decay = record.decay
    return {
        "decay": {
            "curve": "exponential",
            "half_life_seconds": math.ceil(decay.half_life or HALF_LIFE_DAYS[record.type] * 86_400),
            "min_salience": decay.floor,
            "reinforcement_gain": decay.gain,
        },
        "last_reinforced_at": time(record.reinforced_at),
        "pinned": record.pinned,
        "deletion_policy": "auto_prune" if decay.prunable else "manual_only",
    }


def _relation(edge: Edge) -> Json:
    return {
        "predicate": _PREDICATES.get(edge.predicate, edge.predicate),
        "target_id": edge.target,
        "weight": edge.weight,
        "created_at": time(edge.created_at),
    }


def _payload(record: Record, stored: Json, text: str, edges: Sequence[Edge]) -> Json:
    """Membrane's records have no text, so it fills the payload's main field where that is empty."""
    payload = {"kind": record.type, **stored}
    if record.type != "episodic":
        payload.setdefault(_TEXT_FIELDS[record.type], text)
    elif not payload.get("timeline"):
        payload["timeline"] = [{"t": time(record.at), "event_kind": record.role or "event", "summary": text}]
    if record.type == "working":
        payload = {"thread_id": record.thread, "state": "executing"} | payload
    if record.type == "semantic":
        payload |= {"validity": _validity(record, payload), "revision": _revision(record, edges)}
    return {record.type: payload}


def _validity(record: Record, payload: Json) -> Json:
    mode = "timeboxed" if record.valid_from or record.valid_until else "global"
    window = {"start": time(record.valid_from), "end": time(record.valid_until)}
    return {"mode": mode, **payload.get("validity", {}), **window}


def _revision(record: Record, edges: Sequence[Edge]) -> Json:
    revision = {"status": "retracted" if record.retired_at else record.status}
    for edge in edges:
        if edge.predicate == "supersedes":
            newer = edge.source == record.id
            revision |= {"supersedes": edge.target} if newer else {"superseded_by": edge.source}
    return revision


def _shallow(value: Any, depth: int = _JSON_DEPTH) -> Any:
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return [_shallow(item, depth - 1) for item in value]
    return {key: _shallow(item, depth - 1) for key, item in value.items()}
