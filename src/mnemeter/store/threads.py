"""The order and identity of a thread's messages, kept as salted digests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of
from mnemeter.store.settings import Settings


class Mark(NamedTuple):
    seq: int
    content: int
    identity: int | None
    """Digest of the thread and the id that the caller gave, if any."""
    at: int | None
    """Digest of the time that the caller gave, if any."""
    parent: int | None = None
    """The message that it followed, which after an edit is not the one stored before it."""


class ThreadKey(NamedTuple):
    thread: int
    project: int


_COLUMNS = ", ".join(Mark._fields)


def thread_key(settings: Settings, thread: str, project: str) -> ThreadKey:
    return ThreadKey(settings.digest(thread), settings.digest(project))


def latest(session: Session, bucket: Bucket, key: ThreadKey, count: int) -> list[Mark]:
    """The thread's last `count` marks, oldest first."""
    rows = session.rows(
        f"SELECT {_COLUMNS} FROM messages WHERE bucket = ? AND thread = ? AND project = ? "
        "ORDER BY seq DESC LIMIT ?",
        [bucket.id, *key, count],
    )
    return [Mark(*row) for row in reversed(rows)]


def by_identity(session: Session, bucket: Bucket, identities: Sequence[int]) -> dict[int, int]:
    where, parameters = session.among("identity", identities)
    sql = f"SELECT identity, seq FROM messages WHERE bucket = ? AND identity IS NOT NULL AND {where}"
    return dict(session.rows(sql, [bucket.id, *parameters]))


def append(session: Session, bucket: Bucket, key: ThreadKey, marks: Iterable[Mark]) -> None:
    session.run_many(
        f"INSERT INTO messages (bucket, thread, project, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(bucket.id, *key, *mark) for mark in marks],
    )


def set_parent(session: Session, bucket: Bucket, key: ThreadKey, seq: int, parent: int) -> None:
    session.run(
        "UPDATE messages SET parent = ? WHERE bucket = ? AND thread = ? AND project = ? AND seq = ?",
        [parent, bucket.id, *key, seq],
    )


def forget(session: Session, bucket: Bucket, settings: Settings, thread: str | None, project: str) -> None:
    """Drop the marks of erased messages in a thread, a project or both."""
    clauses: list[Clause] = [("bucket = ?", [bucket.id])]
    if thread is not None:
        clauses.append(("thread = ?", [settings.digest(thread)]))
    if project:
        clauses.append(("project = ?", [settings.digest(project)]))
    where, parameters = all_of(clauses)
    session.run(
        f"DELETE FROM messages WHERE {where} AND NOT EXISTS "
        "(SELECT 1 FROM records WHERE records.bucket = messages.bucket AND records.seq = messages.seq)",
        parameters,
    )
