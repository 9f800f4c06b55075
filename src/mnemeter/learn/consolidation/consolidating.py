"""One consolidation: the episodes that are new or changed since the last, a batch at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mnemeter.engine import Engine
from mnemeter.forget.salience import shift
from mnemeter.learn.consolidation.planning import UNLEARNED, Step, plan
from mnemeter.model import limits
from mnemeter.model.scope import View
from mnemeter.model.track_record import PROCEDURES, Consolidation, TrackRecord
from mnemeter.store import properties, records, trail
from mnemeter.store.buckets import Bucket, find_bucket, list_buckets, lock_bucket
from mnemeter.store.clauses import above, at_least, of_type, present
from mnemeter.store.database import Session
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.revision import Change, retract_row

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
            trail.audit(session, bucket, row.seq, trail.REINFORCE, now, reason=reason, actor=_ACTOR)
            trail.audit(session, bucket, row.seq, trail.AUTOMATIC, now)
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


_BATCH = 500
_COUNTED_AS = {"semantic": "facts", "competence": "skills", "plan_graph": "plans"}


def consolidate(engine: Engine, view: View, *, dry_run: bool = False) -> Consolidation:
    view.require_writable()
    counts: Counter[str] = Counter()
    for bucket in covered_buckets(engine, view):
        counts += _consolidate_bucket(engine, view, bucket, dry_run)
    return Consolidation(**counts)


def covered_buckets(engine: Engine, view: View) -> list[Bucket]:
    with engine.database.read() as session:
        found = list_buckets(session) if view.unscoped else [find_bucket(session, view.bucket)]
    return list(filter(None, found))


def _consolidate_bucket(engine: Engine, view: View, bucket: Bucket, dry_run: bool) -> Counter[str]:
    """`bucket` is as it stood at the start, so whatever is written meanwhile lies past the new mark."""
    mark = f"consolidated:{'all' if view.unscoped else 'own'}:{view.max_level}"
    with engine.database.read() as session:
        size, changes = properties.read(session, bucket, mark, view.project) or (0, 0)
        seqs = _pending(session, bucket, view, size, changes)
        if dry_run:
            return _tally(_plan(session, bucket, view, seqs))
    counts: Counter[str] = Counter()
    for start in range(0, len(seqs), _BATCH):
        counts += _tally(_learn(engine, view, bucket, seqs[start : start + _BATCH]))
    if seqs or size < bucket.size:
        with engine.database.write() as session:
            if _relock(session, bucket):
                properties.write(session, bucket, mark, view.project, bucket.size, bucket.changes)
    return counts


def _pending(session: Session, bucket: Bucket, view: View, size: int, changes: int) -> list[int]:
    """Plain messages have no payload, so they are passed over in SQL, and only once."""
    wanted = of_type("episodic"), present("payload"), records.owned_by(view, every_project=view.unscoped)
    new = records.select_seqs(session, bucket, at_least("seq", size), *wanted)
    return sorted({*new, *records.select_seqs(session, bucket, above("changed", changes), *wanted)})


def _plan(session: Session, bucket: Bucket, view: View, seqs: Sequence[int]) -> list[Step]:
    return plan(session, bucket, records.by_seq(session, bucket, seqs).values(), view.max_level)


def _learn(engine: Engine, view: View, bucket: Bucket, seqs: Sequence[int]) -> list[Step]:
    encoder = engine.encoder()
    encoded: dict[tuple[str, int], list[Passage]] = {}
    with engine.database.read() as session:
        rows = [new_row(step) for step in _plan(session, bucket, view, seqs) if step.creates]
    while True:
        missing = {(row.text, row.at): row for row in rows if (row.text, row.at) not in encoded}
        encoded.update(zip(missing, encode_rows(encoder, list(missing.values())), strict=True))
        with engine.database.write() as session:
            if (locked := _relock(session, bucket)) is None:
                return []
            steps = _plan(session, locked, view, seqs)  # again: another process may have been faster
            created = {step.name: new_row(step) for step in steps if step.creates}
            rows = list(created.values())
            if any((row.text, row.at) not in encoded for row in rows):
                continue
            now = engine.now()
            store_rows(session, locked, encoder, rows, [encoded[row.text, row.at] for row in rows], now)
            for step in steps:
                apply(session, locked, step, created.get(step.name), now)
        return steps


def _relock(session: Session, bucket: Bucket) -> Bucket | None:
    """The bucket, locked, unless it has been erased since it was read."""
    if find_bucket(session, bucket.name) is None:
        return None
    locked = lock_bucket(session, bucket.name)
    return locked if locked.id == bucket.id else None


def _tally(steps: Sequence[Step]) -> Counter[str]:
    counts = Counter(_COUNTED_AS[step.lesson.type] for step in steps if step.creates)
    counts["reinforced"] = sum(step.reinforcements for step in steps)
    return counts
