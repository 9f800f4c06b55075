"""Reading and writing records."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from mnemeter.model.filters import Filters
from mnemeter.model.record import DOCUMENT
from mnemeter.model.scope import View
from mnemeter.store import fields, passages, segments, tables
from mnemeter.store.buckets import Bucket, grow_bucket
from mnemeter.store.database import Clause, Session, all_of, any_of
from mnemeter.store.rows import COLUMNS, Row
from mnemeter.store.settings import read_settings

CURRENT: Clause = ("retired_at IS NULL", [])
MEMORIES: Clause = ("type <> ?", [DOCUMENT])
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM records"


def select(
    session: Session, bucket: Bucket, *clauses: Clause, latest: bool = False, limit: int | None = None
) -> list[Row]:
    where, parameters = all_of([("bucket = ?", [bucket.id]), *clauses])
    order = "seq DESC" if latest else "seq"
    # The + keeps SQLite from walking the primary key for its order when an index narrows the search.
    tail = f"ORDER BY +{order}" if limit is None else f"ORDER BY {order} LIMIT {limit:d}"
    return [Row.from_columns(row) for row in session.rows(f"{_SELECT} WHERE {where} {tail}", parameters)]


def values(session: Session, bucket: Bucket, columns: Iterable[str], *clauses: Clause) -> list[Any]:
    return tables.read(session, bucket, "records", columns, *clauses)


def select_seqs(session: Session, bucket: Bucket, *clauses: Clause) -> list[int]:
    return [seq for (seq,) in values(session, bucket, ["seq"], *clauses)]


def count(session: Session, bucket: Bucket, *clauses: Clause) -> int:
    return int(values(session, bucket, ["count(*)"], *clauses)[0][0])


def count_all(session: Session) -> int:
    return int(session.rows("SELECT count(*) FROM records")[0][0])


def projects(session: Session, bucket: Bucket, *clauses: Clause) -> set[str]:
    return {name for (name,) in values(session, bucket, ["DISTINCT project"], *clauses)}


def by_seq(session: Session, bucket: Bucket, seqs: Sequence[int]) -> dict[int, Row]:
    return {row.seq: row for row in select(session, bucket, session.among("seq", seqs))}


def keys_by_seq(session: Session, bucket: Bucket, seqs: Sequence[int]) -> dict[int, str]:
    return dict(values(session, bucket, ["seq", "key"], session.among("seq", seqs)))


def visible_to(views: Iterable[View]) -> Clause:
    """`View.sees` in SQL, for views of one bucket."""
    return any_of(
        ("sensitivity <= ?", [view.max_level])
        if view.all_projects
        else ("sensitivity <= ? AND project IN ('', ?)", [view.max_level, view.project])
        for view in views
    )


def owned_by(view: View, *, every_project: bool) -> Clause:
    """What the view may see in its own project or in all, as against what projects share."""
    if every_project:
        return "sensitivity <= ?", [view.max_level]
    return "sensitivity <= ? AND project = ?", [view.max_level, view.project]


def in_force(moment: int) -> Clause:
    """`Row.in_force` in SQL."""
    return all_of(
        (f"{column} IS NULL OR {column} {test} ?", [moment])
        for column, test in (("expires", ">"), ("valid_until", ">"), ("valid_from", "<="))
    )


def untouched_since(cutoff: int, now: int) -> Clause:
    """Neither made, reinforced nor retired after `cutoff`, and not waiting to come into force."""
    idle = "coalesce(retired_at, reinforced_at, created_at) <= ? AND created_at <= ?"
    return f"{idle} AND (valid_from IS NULL OR valid_from <= ?)", [cutoff, cutoff, now]


def citing(refs: Iterable[str]) -> Clause:
    """Records with one of these as a `ref` in their provenance."""
    quoted = (f'"ref": {json.dumps(ref, ensure_ascii=False)}' for ref in refs)
    return any_of(("replace(provenance, ?, '') <> provenance", [text]) for text in quoted)


def matching(
    session: Session, bucket: Bucket, filters: Filters, now: int, *, retired: bool = False
) -> list[Clause]:
    """Records that pass the filters and, unless `retired`, were current at `filters.as_of` or are now."""
    clauses: list[Clause]
    if retired:
        clauses = [] if filters.as_of is None else [("created_at <= ?", [filters.as_of])]
    elif filters.as_of is None:
        clauses = [CURRENT, in_force(now)]
    else:
        held: Clause = ("created_at <= ? AND (retired_at IS NULL OR retired_at > ?)", [filters.as_of] * 2)
        clauses = [held, in_force(filters.as_of)]
    clauses.append(MEMORIES if filters.types is None else session.among("type", filters.types))
    tests = (("at >= ?", filters.since), ("at <= ?", filters.until), ("thread = ?", filters.thread))
    clauses += [(sql, [value]) for sql, value in tests if value is not None]
    return clauses + [(f"seq IN ({sql})", given) for sql, given in fields.lookups(session, bucket, filters)]


def insert(session: Session, bucket: Bucket, rows: Sequence[Row]) -> None:
    """Append rows to a locked bucket, giving each the next `seq`."""
    for seq, row in enumerate(rows, bucket.size):
        row.seq = seq
    session.run_many(
        f"INSERT INTO records (bucket, {', '.join(COLUMNS)}) VALUES (?{', ?' * len(COLUMNS)})",
        ([bucket.id, *row.to_columns()] for row in rows),
    )
    fields.insert(session, bucket, rows)
    grow_bucket(session, bucket, len(rows))


def update(session: Session, bucket: Bucket, row: Row, now: int, **changes: object) -> None:
    """Change a row of a locked bucket, so that every cache learns of it. Text never changes."""
    for name, value in {**changes, "updated_at": now}.items():
        setattr(row, name, value)
    stored = dict(zip(COLUMNS, row.to_columns(), strict=True))
    names = [*changes, "updated_at"]
    session.run(
        f"UPDATE records SET changed = ?, {', '.join(f'{name} = ?' for name in names)} "
        "WHERE bucket = ? AND seq = ?",
        [bucket.changes, *(stored[name] for name in names), bucket.id, row.seq],
    )
    if "tags" in changes or "metadata" in changes:
        session.run("DELETE FROM fields WHERE bucket = ? AND seq = ?", [bucket.id, row.seq])
        fields.insert(session, bucket, [row])
    if "tags" in changes:
        current = read_settings(session).generation
        for generation in (current, current + 1):  # a reindex may be under way
            if passages.retag(session, bucket, row, generation):
                segments.repack(session, bucket, generation, [row.seq])


def delete(session: Session, bucket: Bucket, seqs: Sequence[int]) -> None:
    """Delete rows of a locked bucket with their fields, edges, jobs and audit trail."""
    owned = (
        ("records", "seq"),
        ("fields", "seq"),
        ("audit", "seq"),
        ("jobs", "seq"),
        ("edges", "source"),
        ("edges", "target"),
    )
    for table, column in owned:
        where, parameters = session.among(column, seqs)
        session.run(f"DELETE FROM {table} WHERE bucket = ? AND {where}", [bucket.id, *parameters])
    session.run_many(
        "INSERT INTO erasures (bucket, changed, seq) VALUES (?, ?, ?)",
        ((bucket.id, bucket.changes, seq) for seq in seqs),
    )


def in_thread(session: Session, bucket: Bucket, thread: str) -> list[int]:
    return select_seqs(session, bucket, ("thread = ?", [thread]))
