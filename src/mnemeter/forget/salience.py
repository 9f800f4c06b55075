"""Reinforcing, penalizing and pinning: the only things that move salience, apart from time."""

from __future__ import annotations

import math

from mnemeter.engine import Engine
from mnemeter.engine.lookup import changeable
from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict
from mnemeter.model.record import Record
from mnemeter.model.scope import View
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.write.masking import masked


def reinforce(engine: Engine, view: View, id: object, *, reason: object, actor: object) -> Record:
    return _give_feedback(engine, view, id, None, reason, actor)


def penalize(
    engine: Engine, view: View, id: object, amount: object, *, reason: object, actor: object
) -> Record:
    return _give_feedback(engine, view, id, checks.number(amount, "amount", 0), reason, actor)


def pin(engine: Engine, view: View, id: object, pinned: object) -> Record:
    wanted = checks.flag(pinned, "pinned")
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        now = engine.now()
        if wanted != bool(row.pinned):
            shift(session, bucket, row, now, 0.0, pinned=int(wanted))
            trail.audit(session, bucket, row.seq, "pin" if wanted else "unpin", now)
    return row.to_record(view.bucket, now)


def shift(session: Session, bucket: Bucket, row: Row, now: int, step: float, **changes: object) -> None:
    """Move salience and feedback by `step` from where they have faded to, and anchor both there."""
    elapsed = 0 if row.pinned else max(0, now - row.anchored_at)
    feedback = row.feedback * math.exp2(-elapsed / row.effective_half_life)
    records.update(
        session,
        bucket,
        row,
        now,
        salience=min(1.0, max(row.salience_floor, row.salience_at(now) + step)),
        feedback=min(1.0, max(-1.0, feedback + step)),
        anchored_at=max(now, row.anchored_at),  # a clock that steps back must not age it twice
        **changes,
    )


def _give_feedback(
    engine: Engine, view: View, id: object, penalty: float | None, reason: object, actor: object
) -> Record:
    why = None if reason is None else masked(engine, checks.string(reason, "reason", limits.QUERY_BYTES))
    who = checks.optional_label(actor, "actor")
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        if row.retired_at is not None:
            raise Conflict(f"{row.id} is {row.status}; give feedback on a current memory (see its history).")
        now = engine.now()
        if penalty is None:
            shift(session, bucket, row, now, row.gain, reinforced_at=now)
        else:
            shift(session, bucket, row, now, -penalty)
        action = trail.REINFORCE if penalty is None else "penalize"
        trail.audit(session, bucket, row.seq, action, now, reason=why, actor=who)
    return row.to_record(view.bucket, now)
