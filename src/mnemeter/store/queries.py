"""The queries put to a bucket: logged recalls, and labels."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from mnemeter.model.scope import BucketName, View
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of

Kind = Literal["recall", "label"]
LOGGED_CHARACTERS = 2000


class Asked(NamedTuple):
    purpose: Kind
    at: int
    entry: int
    """Orders those of one instant."""
    project: str
    all_projects: int
    sensitivity: int
    """The ceiling of the view that asked."""
    thread: str | None
    query: str
    micros: int
    ids: Sequence[str]
    scores: Sequence[float]
    """In a label, 1 for helpful and 0 for unhelpful."""


_COLUMNS = ", ".join(Asked._fields)
_OF_TENANT = "bucket IN (SELECT bucket FROM buckets WHERE tenant = ?)"


def insert(session: Session, bucket: Bucket, entries: Iterable[Asked]) -> None:
    session.run_many(
        f"INSERT INTO queries (bucket, {_COLUMNS}) VALUES (?{', ?' * len(Asked._fields)}) "
        "ON CONFLICT DO NOTHING",
        [[bucket.id, *one[:-2], json.dumps(one.ids), json.dumps(one.scores)] for one in entries],
    )


def seen_by(view: View, *, all_users: bool) -> Clause:
    """Stricter than for records: a query asked outside a project is not shown within one."""
    clauses: list[Clause] = [("tenant = ? AND sensitivity <= ?", [view.tenant, view.max_level])]
    if view.user or not all_users:
        clauses.append(("user_name = ?", [view.user]))
    if view.agent or not all_users:
        clauses.append(("agent = ?", [view.agent]))
    if not view.all_projects:
        clauses.append(("project = ? AND all_projects = 0", [view.project]))
    return all_of(clauses)


def latest(
    session: Session, kind: Kind, seen: Clause, *, since: int, before: tuple[int, int] | None, limit: int
) -> list[tuple[BucketName, Asked]]:
    clauses = [seen, ("purpose = ? AND at >= ?", [kind, since])]
    where, parameters = all_of(clauses + ([("(at, entry) < (?, ?)", list(before))] if before else []))
    rows = session.rows(
        f"SELECT tenant, user_name, agent, {_COLUMNS} FROM buckets JOIN queries USING (bucket) "
        f"WHERE {where} ORDER BY at DESC, entry DESC LIMIT ?",
        [*parameters, limit],
    )
    return [
        ((tenant, user, agent), Asked._make([*rest, json.loads(ids or "[]"), json.loads(scores or "[]")]))
        for tenant, user, agent, *rest, ids, scores in rows
    ]


def count(session: Session, kind: Kind, seen: Clause) -> int:
    sql = f"SELECT count(*) FROM buckets JOIN queries USING (bucket) WHERE purpose = ? AND {seen[0]}"
    return int(session.rows(sql, [kind, *seen[1]])[0][0])


def expire(session: Session, tenant: str, before: int) -> None:
    session.run(f"DELETE FROM queries WHERE purpose = 'recall' AND at < ? AND {_OF_TENANT}", [before, tenant])


def forget_asked_in(session: Session, bucket: Bucket, view: View, thread: str | None) -> None:
    clauses: list[Clause] = [("bucket = ? AND sensitivity <= ?", [bucket.id, view.max_level])]
    clauses += [("project = ?", [view.project])] if view.project else []
    clauses += [("thread = ?", [thread])] if thread else []
    where, parameters = all_of(clauses)
    session.run(f"DELETE FROM queries WHERE {where}", parameters)


def forget_records(session: Session, bucket: Bucket, seqs: Sequence[int]) -> None:
    """Delete the queries that name these records, or that say what one does: a query is often a turn."""
    entries = session.rows("SELECT entry, query, ids FROM queries WHERE bucket = ?", [bucket.id])
    if not entries:
        return
    among, parameters = session.among("seq", seqs)
    rows = session.rows(
        f"SELECT id, text FROM records WHERE bucket = ? AND {among}", [bucket.id, *parameters]
    )
    gone, said = {id for id, _ in rows}, {_start(text) for _, text in rows}
    doomed = [n for n, query, ids in entries if _start(query) in said or gone & {*json.loads(ids or "[]")}]
    among, parameters = session.among("entry", doomed)
    session.run(f"DELETE FROM queries WHERE bucket = ? AND {among}", [bucket.id, *parameters])


def _start(text: str) -> str:
    return text.strip()[: LOGGED_CHARACTERS // 2]


def homes(session: Session, tenant: str, ids: Collection[str]) -> dict[str, tuple[BucketName, str]]:
    """The bucket and project of each of the tenant's records among these."""
    among, parameters = session.among("id", sorted(ids))
    rows = session.rows(
        "SELECT id, user_name, agent, project FROM buckets JOIN records USING (bucket) "
        f"WHERE tenant = ? AND {among}",
        [tenant, *parameters],
    )
    return {id: ((tenant, user, agent), project) for id, user, agent, project in rows}
