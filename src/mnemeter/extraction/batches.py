"""Claiming a thread's waiting turns, and seeing later whether the claim still stands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import takewhile

from mnemeter.engine import Engine
from mnemeter.extraction.exchange import TURN_CHARACTERS
from mnemeter.model.scope import View
from mnemeter.model.times import SECOND
from mnemeter.store import jobs, records, status
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.clauses import equal, negated
from mnemeter.store.database import Clause, Session
from mnemeter.store.jobs import JobRow
from mnemeter.store.rows import Row

LEASE = 600 * SECOND
_TURNS = 20
_CHARACTERS = 2 * TURN_CHARACTERS


@dataclass(frozen=True, slots=True)
class Batch:
    bucket: Bucket
    view: View
    """What the turns' own scope and sensitivity may see and change."""
    jobs: list[JobRow]
    turns: list[Row]


def relock(session: Session, bucket: Bucket) -> Bucket | None:
    """The bucket, locked, unless it has been erased since it was read."""
    found = find_bucket(session, bucket.name)
    if found is None or found.id != bucket.id:
        return None
    locked = lock_bucket(session, bucket.name)
    return locked if locked.id == bucket.id else None


def claim_batch(engine: Engine, bucket: Bucket, reach: Clause, *, confined: bool) -> Batch | None:
    with engine.database.read() as session:  # an idle queue takes no write lock
        if not _next_jobs(session, bucket, reach, engine.now()):
            return None
    with engine.database.write() as session:
        if not relock(session, bucket) or not (waiting := _next_jobs(session, bucket, reach, engine.now())):
            return None
        rows = records.by_seq(session, bucket, [job.seq for job in waiting])
        while sum(min(len(rows[job.seq].text), TURN_CHARACTERS) for job in waiting) > _CHARACTERS:
            waiting.pop()
        first = waiting[0]
        view = View(*bucket.name, first.project, max_level=first.sensitivity)
        claimed = jobs.claim(session, bucket, waiting, engine.now() + LEASE)
        batch = Batch(
            bucket,
            replace(view, project_only=confined or bool(first.confined)),
            claimed,
            [rows[job.seq] for job in claimed],
        )
        return replace(batch, turns=usable_turns(session, batch))


def usable_turns(session: Session, batch: Batch) -> list[Row]:
    """Those still stored, less any whose fact was erased or retired: they would bring it back."""
    stored = records.select(session, batch.bucket, session.among("seq", [turn.seq for turn in batch.turns]))
    outdated = status.outdated(session, batch.bucket, [batch.view], stored, None)
    return [turn for turn in stored if turn.seq not in outdated]


def still_claimed(session: Session, batch: Batch) -> bool:
    mine = session.among("j.seq", [job.seq for job in batch.jobs])
    held = [job[:3] for job in jobs.select(session, batch.bucket, mine)]
    return held == [job[:3] for job in batch.jobs]


def _next_jobs(session: Session, bucket: Bucket, reach: Clause, now: int) -> list[JobRow]:
    """The oldest waiting turns of one thread that nobody is working on, so that its turns apply in order."""
    busy = {(job.project, job.thread) for job in jobs.select(session, bucket, jobs.leased(now))}
    free = [negated(equal(project=project, thread=thread)) for project, thread in busy]
    if not (oldest := jobs.select(session, bucket, jobs.due(now), reach, *free, limit=1)):
        return []
    first = oldest[0]
    thread = equal(project=first.project, thread=first.thread)
    waiting = jobs.select(session, bucket, jobs.due(now), reach, thread, limit=_TURNS)
    rights = first.sensitivity, first.confined
    return list(takewhile(lambda job: (job.sensitivity, job.confined) == rights, waiting))
