"""Recording how an episode, a skill or a plan turned out."""

from __future__ import annotations

from typing import Any

from mnemeter.engine import Engine
from mnemeter.engine.lookup import changeable
from mnemeter.forget.salience import shift
from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import Record
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.model.track_record import OUTCOMES, PROCEDURES, TrackRecord
from mnemeter.store import properties, records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.write.masking import masked


def record_outcome(
    engine: Engine, view: View, id: object, outcome: object, *, latency_ms: object, reason: object
) -> Record:
    result = checks.choice(outcome, "outcome", OUTCOMES)
    latency = None if latency_ms is None else checks.number(latency_ms, "latency_ms", 0)
    why = "" if reason is None else masked(engine, checks.string(reason, "reason", limits.QUERY_BYTES))
    note = f"{result}: {why}" if why else result
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        _require_runnable(row, latency)
        now = engine.now()
        if row.type == "episodic":
            changes = _episode_changes(row, result, now)
        else:
            changes = _procedure_changes(session, bucket, row, result, latency, now)
        if row.type in PROCEDURES and result == "success":
            shift(session, bucket, row, now, row.gain, reinforced_at=now, **changes)
        elif changes:
            records.update(session, bucket, row, now, **changes)
        if changes or why:
            trail.audit(session, bucket, row.seq, "outcome", now, reason=note)
    return row.to_record(bucket.name, now)


def _require_runnable(row: Row, latency: float | None) -> None:
    if row.type not in ("episodic", *PROCEDURES):
        raise InvalidInput(
            f"{row.id} is of type {row.type}; only episodes, skills and plans have outcomes. "
            "Use reinforce or penalize for feedback on it."
        )
    if row.retired_at is not None:
        raise Conflict(f"{row.id} is {row.status}; record the outcome on a current version.")
    if row.type == "episodic" and latency is not None:
        raise InvalidInput("latency_ms is kept for skills and plans only; leave it out for an episode.")


def _episode_changes(row: Row, outcome: str, now: int) -> dict[str, Any]:
    if row.payload.get("outcome") == outcome:
        return {}
    source = {"kind": "outcome", "ref": outcome, "timestamp": from_micros(now).isoformat()}
    return {"payload": {**row.payload, "outcome": outcome}, "provenance": [*row.provenance, source]}


def _procedure_changes(
    session: Session, bucket: Bucket, row: Row, outcome: str, latency: float | None, now: int
) -> dict[str, Any]:
    track = TrackRecord.of(row.type, row.payload)
    if latency is not None:
        # Runs that were not timed must not dilute the mean. A mean given on saving stands for every run.
        name = f"timed:{row.seq}"
        stored = properties.read(session, bucket, name, row.project)
        timed = 1 + (stored[0] if stored else round(track.runs) if track.latency_ms else 0)
        properties.write(session, bucket, name, row.project, timed)
        track = track._replace(latency_ms=track.latency_ms + (latency - track.latency_ms) / timed)
    payload = track.counting([outcome], at=now).written_into(row.type, row.payload)
    return {"payload": payload}
