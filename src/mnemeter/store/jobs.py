"""The extraction queue: one row for each turn, which holds no text and is deleted with the turn."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of

PENDING, RUNNING, FAILED, DONE = STATES = ("pending", "running", "failed", "done")
_JOINED = "jobs j JOIN records r ON r.bucket = j.bucket AND r.seq = j.seq"


class JobRow(NamedTuple):
    seq: int
    state: str
    attempts: int
    """Each claim raises it, so a worker can tell that its claim was taken over."""
    lease: int
    confined: int
    """Whether the turn's writer could change only its project."""
    error: str | None
    id: str
    project: str
    thread: str | None
    sensitivity: int


def queue(session: Session, bucket: Bucket, seqs: Iterable[int], *, confined: bool) -> None:
    session.run_many(
        "INSERT INTO jobs (bucket, seq, state, attempts, lease, confined) VALUES (?, ?, ?, 0, 0, ?)",
        [(bucket.id, seq, PENDING, int(confined)) for seq in seqs],
    )


def select(
    session: Session, bucket: Bucket, *clauses: Clause, limit: int | None = None, latest: bool = False
) -> list[JobRow]:
    where, parameters = all_of([("j.bucket = ?", [bucket.id]), *clauses])
    tail = f"ORDER BY j.seq {'DESC' if latest else 'ASC'}" + ("" if limit is None else f" LIMIT {limit:d}")
    columns = ", ".join(("j.seq", *JobRow._fields[1:]))
    rows = session.rows(f"SELECT {columns} FROM {_JOINED} WHERE {where} {tail}", parameters)
    return [JobRow(*row) for row in rows]


def buckets_in(session: Session, states: Sequence[str]) -> set[int]:
    where, parameters = session.among("state", states)
    return {id for (id,) in session.rows(f"SELECT DISTINCT bucket FROM jobs WHERE {where}", parameters)}


def due(now: int) -> Clause:
    """Waiting, or left by a worker whose lease ran out."""
    return "state IN (?, ?) AND lease <= ?", [PENDING, RUNNING, now]


def leased(now: int) -> Clause:
    return "state = ? AND lease > ?", [RUNNING, now]


def claim(session: Session, bucket: Bucket, jobs: Sequence[JobRow], until: int) -> list[JobRow]:
    claimed = [job._replace(state=RUNNING, attempts=job.attempts + 1, lease=until) for job in jobs]
    session.run_many(
        "UPDATE jobs SET state = ?, attempts = ?, lease = ? WHERE bucket = ? AND seq = ?",
        [(job.state, job.attempts, job.lease, bucket.id, job.seq) for job in claimed],
    )
    return claimed


def settle(
    session: Session, bucket: Bucket, jobs: Sequence[JobRow], state: str, error: str | None = None
) -> int:
    """Move on the jobs that nobody has claimed or settled since they were read, and count them."""
    return sum(
        session.run(
            "UPDATE jobs SET state = ?, error = ?, lease = 0 "
            "WHERE bucket = ? AND seq = ? AND attempts = ? AND state = ?",
            [state, error, bucket.id, job.seq, job.attempts, job.state],
        )
        for job in jobs
    )
