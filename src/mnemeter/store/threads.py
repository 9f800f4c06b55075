"""The order and identity of a thread's messages, kept as salted digests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mnemeter.model.scope import HIGHEST
from mnemeter.store import records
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
    """The message that it followed, which after an edit is not the one stored before it.

    A message that stands outside the conversation, such as a summary, names itself.
    """


class ThreadKey(NamedTuple):
    thread: int
    project: int


_COLUMNS = ", ".join(Mark._fields)
_SELECT = f"SELECT {_COLUMNS}, project FROM messages WHERE bucket = ?"


def project_codes(project: int) -> list[int]:
    """What the `project` column may hold: the project's digest, varied by the message's sensitivity.

    So a mark keeps its level after its record is erased. The first code, of format 3, tells no level.
    """
    return [project ^ variant for variant in range(HIGHEST + 2)]


def thread_key(settings: Settings, thread: str, project: str) -> ThreadKey:
    return ThreadKey(settings.digest(thread), settings.digest(project))


def latest(session: Session, bucket: Bucket, key: ThreadKey, count: int, max_level: int) -> list[Mark]:
    """The thread's last `count` marks, oldest first, as if those above `max_level` had never been."""
    codes = project_codes(key.project)
    one = f"SELECT * FROM ({_SELECT} AND thread = ? AND project = ? ORDER BY seq DESC LIMIT ?) AS tail"
    parameters = [value for code in codes for value in (bucket.id, key.thread, code, count)]
    rows = session.rows(" UNION ALL ".join([one] * len(codes)), parameters)
    return _visible(session, bucket, key, rows, max_level)[-count:]


def with_content(
    session: Session, bucket: Bucket, key: ThreadKey, contents: Sequence[int], max_level: int
) -> list[Mark]:
    where, parameters = all_of([*_of_thread(session, key), session.among("content", contents)])
    return _visible(
        session, bucket, key, session.rows(f"{_SELECT} AND {where}", [bucket.id, *parameters]), max_level
    )


def by_identity(
    session: Session, bucket: Bucket, key: ThreadKey, identities: Sequence[int], max_level: int
) -> dict[int, int]:
    where, parameters = session.among("identity", identities)
    rows = session.rows(f"{_SELECT} AND identity IS NOT NULL AND {where}", [bucket.id, *parameters])
    marks = _visible(session, bucket, key, rows, max_level)
    return {mark.identity: mark.seq for mark in reversed(marks) if mark.identity is not None}


def live_branch(stored: Sequence[Mark]) -> list[Mark]:
    """The conversation that leads to the latest message with no reply, oldest first."""
    answered = {mark.parent for mark in stored}
    by_seq: dict[int | None, Mark] = {mark.seq: mark for mark in stored}
    last = next((mark.seq for mark in reversed(stored) if mark.seq not in answered), stored[-1].seq)
    branch = [by_seq.pop(last)]
    while mark := by_seq.pop(branch[-1].parent, None):
        branch.append(mark)
    return branch[::-1]


def append(session: Session, bucket: Bucket, key: ThreadKey, marks: Iterable[Mark], level: int) -> None:
    code = project_codes(key.project)[level + 1]
    session.run_many(
        f"INSERT INTO messages (bucket, thread, project, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(bucket.id, key.thread, code, *mark) for mark in marks],
    )


def set_parents(session: Session, bucket: Bucket, key: ThreadKey, parents: Mapping[int, int]) -> None:
    where, parameters = all_of(_of_thread(session, key))
    for seq, parent in parents.items():
        sql = f"UPDATE messages SET parent = ? WHERE bucket = ? AND seq = ? AND {where}"
        session.run(sql, [parent, bucket.id, seq, *parameters])


def _of_thread(session: Session, key: ThreadKey) -> list[Clause]:
    return [("thread = ?", [key.thread]), session.among("project", project_codes(key.project))]


def _visible(
    session: Session, bucket: Bucket, key: ThreadKey, rows: Sequence[Any], max_level: int
) -> list[Mark]:
    """A match with a hidden message would confirm a guess at it, so a view never meets its mark."""
    marks = [Mark._make(row[:-1]) for row in sorted(rows)]
    if max_level == HIGHEST:
        return marks
    levels = {row[0]: (row[-1] ^ key.project) - 1 for row in rows}
    hidden = {seq for seq, level in levels.items() if level > max_level}
    if unknown := [seq for seq, level in levels.items() if level < 0]:
        above = ("sensitivity > ?", [max_level])
        hidden.update(records.select_seqs(session, bucket, session.among("seq", unknown), above))
    bypass = {mark.seq: mark.parent for mark in marks if mark.seq in hidden}
    for seq in bypass:  # oldest first, so most take one step
        parent, passed = bypass[seq], {seq}
        while parent in bypass and parent not in passed:
            passed.add(parent)
            parent = bypass[parent]
        bypass[seq] = None if parent in passed else parent
    return [
        mark._replace(parent=bypass[mark.parent]) if mark.parent in bypass else mark
        for mark in marks
        if mark.seq not in hidden
    ]


def forget(session: Session, bucket: Bucket, settings: Settings, thread: str | None, project: str) -> None:
    """Drop the marks of erased messages in a thread, a project or both."""
    clauses: list[Clause] = [("bucket = ?", [bucket.id])]
    if thread is not None:
        clauses.append(("thread = ?", [settings.digest(thread)]))
    if project:
        clauses.append(session.among("project", project_codes(settings.digest(project))))
    where, parameters = all_of(clauses)
    session.run(
        f"DELETE FROM messages WHERE {where} AND NOT EXISTS "
        "(SELECT 1 FROM records WHERE records.bucket = messages.bucket AND records.seq = messages.seq)",
        parameters,
    )


def holding(session: Session, bucket: Bucket, contents: Sequence[int]) -> list[int]:
    """The `seq` of every message with one of these digests, in any thread."""
    where, parameters = session.among("content", contents)
    rows = session.rows(f"SELECT seq FROM messages WHERE bucket = ? AND {where}", [bucket.id, *parameters])
    return [seq for (seq,) in rows]
