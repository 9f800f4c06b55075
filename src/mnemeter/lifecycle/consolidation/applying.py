"""Writing what was planned, inside the bucket's lock."""

from __future__ import annotations

from typing import Any

from mnemeter.lifecycle.consolidation.planning import UNLEARNED, Step
from mnemeter.lifecycle.feedback import REINFORCE, shift
from mnemeter.lifecycle.revision import Change, retract_row
from mnemeter.model import limits
from mnemeter.model.learning import PROCEDURES, TrackRecord
from mnemeter.store import properties, records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row

_ACTOR = "consolidation"


def new_row(step: Step) -> Row:
    lesson, sources = step.lesson, step.sources
    shared = [tag for tag in sources[0].tags if all(tag in source.tags for source in sources)]
    row = Row(
        text=lesson.text,
        type=lesson.type,
        project=step.project,
        at=sources[0].at,
        sensitivity=max(source.sensitivity for source in sources),
        confidence=lesson.confidence,
        tags=list(dict.fromkeys(["consolidated", *lesson.tags, *shared]))[: limits.TAGS],
        payload=lesson.payload,
    )
    row.payload = _counted(row, step)
    return row


def apply(session: Session, bucket: Bucket, step: Step, created: Row | None, now: int) -> None:
    row = created or step.target
    if step.target:
        _recount(session, bucket, step.target, step, now)
    if row:
        edges = (trail.EdgeRow(row.seq, "derived_from", source.seq, 1.0, now) for source in step.sources)
        trail.link(session, bucket, *edges)
        if step.reinforcements:
            shift(session, bucket, row, now, step.reinforcements * row.gain, reinforced_at=now)
            reason = f"further successes: {step.reinforcements}"
            trail.audit(session, bucket, row.seq, REINFORCE, now, reason=reason, actor=_ACTOR)
        if _unsupported(row, step):
            retract_row(session, bucket, row, Change(now=now, reason="no success supports it", actor=_ACTOR))
            row = None
    properties.write(session, bucket, step.name, step.project, row.seq if row else UNLEARNED, step.ledger)


def _recount(session: Session, bucket: Bucket, row: Row, step: Step, now: int) -> None:
    sensitivity = max(source.sensitivity for source in (row, *step.sources))
    records.update(session, bucket, row, now, payload=_counted(row, step), sensitivity=sensitivity)
    if not step.reinforcements:
        trail.audit(session, bucket, row.seq, "outcome", now, reason="episodes counted", actor=_ACTOR)


def _counted(row: Row, step: Step) -> dict[str, Any]:
    if row.type not in PROCEDURES:
        return row.payload
    latest = max((source.at for source in step.sources), default=None)
    track = TrackRecord.of(row.type, row.payload).counting(step.outcomes, step.uncounted, at=latest)
    return track.written_into(row.type, row.payload)


def _unsupported(row: Row, step: Step) -> bool:
    """A learned fact, untouched by its owner, whose every success was taken back."""
    ours = row.type == "semantic" and row.text == step.lesson.text and not row.pinned
    return ours and "success" not in step.ledger.values()
