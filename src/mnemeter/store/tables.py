"""Plain reads and inserts for any table that leads with a bucket."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of


def read(session: Session, bucket: Bucket, table: str, columns: Iterable[str], *clauses: Clause) -> list[Any]:
    where, parameters = all_of([("bucket = ?", [bucket.id]), *clauses])
    return session.rows(f"SELECT {', '.join(columns)} FROM {table} WHERE {where}", parameters)


def insert_missing(
    session: Session, bucket: Bucket, table: str, columns: Collection[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    session.run_many(
        f"INSERT INTO {table} (bucket, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
        "ON CONFLICT DO NOTHING",
        [[bucket.id, *(row[name] for name in columns)] for row in rows],
    )
