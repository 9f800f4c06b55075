"""Tags and top-level metadata as rows, so that filters mean the same on every backend."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from mnemeter.model.filters import Condition, Filters
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of
from mnemeter.store.rows import Row

_TAG, _METADATA = "t", "m"
_STRING, _OTHER = "s", "j"
_WORD_LENGTH = 200  # well under what a PostgreSQL index entry can hold


def insert(session: Session, bucket: Bucket, rows: Iterable[Row]) -> None:
    session.run_many(
        "INSERT INTO fields (bucket, seq, name, word, number) VALUES (?, ?, ?, ?, ?)",
        [(bucket.id, row.seq, *entry) for row in rows for entry in _entries(row)],
    )


def lookups(session: Session, bucket: Bucket, filters: Filters) -> list[Clause]:
    """One query for each tag and condition, giving the `seq` of the records that meet it."""
    tests: list[tuple[str, Clause]] = [(_TAG, ("word = ?", [tag])) for tag in filters.tags]
    tests += [(_METADATA + condition.name, _test(session, condition)) for condition in filters.where]
    clauses = (all_of([("bucket = ? AND name = ?", [bucket.id, name]), test]) for name, test in tests)
    return [(f"SELECT seq FROM fields WHERE {where}", parameters) for where, parameters in clauses]


def meeting(session: Session, bucket: Bucket, filters: Filters) -> Iterator[list[int]]:
    """For each tag and condition, the `seq` of the records that meet it."""
    for sql, parameters in lookups(session, bucket, filters):
        yield [seq for (seq,) in session.rows(sql, parameters)]


def _entries(row: Row) -> Iterator[tuple[str, str, float | None]]:
    for tag in row.tags:
        yield _TAG, tag, None
    for name, value in row.metadata.items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        yield _METADATA + name, _word(value), float(value) if is_number else None


def _word(value: Any) -> str:
    """Equal values, and only those, give equal words. Strings keep their order."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    word = _STRING + value if isinstance(value, str) else _OTHER + json.dumps(value, sort_keys=True)
    return word if len(word) <= _WORD_LENGTH else word[:_WORD_LENGTH] + sha256(word.encode()).hexdigest()


def _test(session: Session, condition: Condition) -> Clause:
    if condition.operator == "in":
        return session.among("word", [_word(value) for value in condition.operand])
    sign = ">=" if condition.operator == "gte" else "<="
    if isinstance(condition.operand, str):
        return f"word {sign} ? AND substr(word, 1, 1) = '{_STRING}'", [_word(condition.operand)]
    return f"number {sign} ?", [float(condition.operand)]
