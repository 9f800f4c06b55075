"""Records counted by user and by thread."""

from __future__ import annotations

from typing import NamedTuple

from mnemeter.model.scope import View
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of


class BucketCount(NamedTuple):
    user: str
    agent: str
    records: int
    written_at: int


class ThreadCount(NamedTuple):
    name: str
    records: int
    first_at: int
    last_at: int
    first_seq: int
    last_seq: int


def by_user(
    session: Session, view: View, seen: Clause, counted: Clause, *, start: str, limit: int
) -> list[BucketCount]:
    """The buckets of the first `limit` users from `start` on that have a `seen` record."""
    named = [("tenant = ?", [view.tenant])]
    named += [("user_name = ?", [view.user])] if view.user else []
    named += [("agent = ?", [view.agent])] if view.agent else []
    occupied = f"EXISTS (SELECT 1 FROM records r WHERE r.bucket = b.bucket AND ({seen[0]}))", seen[1]
    where, parameters = all_of([*named, ("user_name >= ?", [start]), occupied])
    page = f"SELECT DISTINCT user_name FROM buckets b WHERE {where} ORDER BY user_name LIMIT {limit:d}"
    where, parameters = all_of([*named, (f"user_name IN ({page})", parameters), seen])
    rows = session.rows(
        f"SELECT user_name, agent, count(CASE WHEN {counted[0]} THEN 1 END), max(created_at) "
        f"FROM buckets JOIN records USING (bucket) WHERE {where} GROUP BY 1, 2 ORDER BY 1, 2",
        [*counted[1], *parameters],
    )
    return [BucketCount(*row) for row in rows]


def by_thread(session: Session, bucket: Bucket, seen: Clause, *, start: int, limit: int) -> list[ThreadCount]:
    """The threads last written to at the `seq` of `start` or earlier, latest first."""
    rows = session.rows(
        "SELECT thread, count(*), min(at), max(at), min(seq), max(seq) FROM records "
        f"WHERE bucket = ? AND thread IS NOT NULL AND ({seen[0]}) "
        f"GROUP BY thread HAVING max(seq) <= ? ORDER BY 6 DESC LIMIT {limit:d}",
        [bucket.id, *seen[1], start],
    )
    return [ThreadCount(*row) for row in rows]
