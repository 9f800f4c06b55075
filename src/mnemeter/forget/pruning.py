"""Erasing what has faded, under a policy that the user set and never otherwise."""

from __future__ import annotations

from typing import NamedTuple

from mnemeter.engine import Engine
from mnemeter.forget.erasure import delete_records, drop_references
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import MEMORY_TYPES, Record
from mnemeter.model.scope import View
from mnemeter.model.times import DAY
from mnemeter.store import properties, queries, records, trail
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.clauses import at_most, equal
from mnemeter.store.database import Session
from mnemeter.store.rows import Row

_PROPERTY = "pruning"
_MOST_DAYS = 100_000


class _Policy(NamedTuple):
    below: float
    min_age_days: float
    types: list[str]
    max_level: int
    """The ceiling of the view that set it: nobody dooms what they cannot see."""


def set_pruning(engine: Engine, view: View, *, below: object, min_age_days: object, types: object) -> None:
    view.require_writable()
    days = checks.number(min_age_days, "min_age_days", 0, _MOST_DAYS)
    names = Filters.parse(types=types).types
    if types is not None and names is None:
        raise InvalidInput("types is empty; name the types to prune, or leave it out to mean all.")
    threshold = None if below is None else checks.number(below, "below", 0, 1)
    with engine.database.write() as session:
        if threshold is not None:
            policy = _Policy(threshold, days, list(names or MEMORY_TYPES), view.max_level)
            locked = lock_bucket(session, view.bucket)
            properties.write(session, locked, _PROPERTY, view.project, document=policy._asdict())
        elif bucket := find_bucket(session, view.bucket):
            properties.remove(session, bucket, _PROPERTY, view.project)


def prune(engine: Engine, view: View, *, dry_run: object) -> list[Record]:
    only_looking = checks.flag(dry_run, "dry_run")
    view.require_writable()
    if not only_looking:
        engine.recalls.flush()  # so that maintenance saves them even when it finds nothing to do
    now = engine.now()
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        rows = _faded(session, bucket, view, now) if bucket else []
    if rows and not only_looking:
        with engine.database.erase() as session:
            # Chosen again under the lock, so that a pin or reinforcement since then is honoured.
            bucket = find_bucket(session, view.bucket) and lock_bucket(session, view.bucket)
            rows = _faded(session, bucket, view, now) if bucket else []
            if bucket and rows:
                seqs = [row.seq for row in rows]
                drop_references(session, bucket, seqs, now)
                queries.forget_records(session, bucket, seqs)
                delete_records(session, bucket, seqs)
    return [row.to_record(view.bucket, now) for row in rows]


def _faded(session: Session, bucket: Bucket, view: View, now: int) -> list[Row]:
    stored = properties.read(session, bucket, _PROPERTY, view.project)
    if stored is None:
        return []
    policy = _Policy(**stored[1])
    cutoff = now - round(policy.min_age_days * DAY)
    clauses = [
        equal(pinned=0, prunable=1, project=view.project),
        at_most("sensitivity", min(view.max_level, policy.max_level)),
        records.untouched_since(cutoff, now),
        session.among("type", policy.types),
    ]
    rows = [row for row in records.select(session, bucket, *clauses) if row.salience_at(now) < policy.below]
    # The versions of a fact go together or not at all.
    seqs = {row.seq for row in rows}
    kept = trail.with_revisions(session, bucket, trail.with_revisions(session, bucket, seqs) - seqs)
    return [row for row in rows if row.seq not in kept]
