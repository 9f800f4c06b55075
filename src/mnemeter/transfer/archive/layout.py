"""What an archive holds: a header, each bucket followed by the rows of its tables, and a trailer.

To archive a new bucket table, add it to `TABLES`, or to `DERIVED` if importing rebuilds it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from mnemeter.store.rows import Row

FORMAT = "mnemeter-archive"
VERSION = 1

Line = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Table:
    columns: Mapping[str, str]
    """Each column but `bucket`, with its type as in `Row`. Lists, dicts and `json` are stored as JSON."""
    key: tuple[str, ...]
    """The primary key within a bucket, which is also the order of its lines."""
    seqs: tuple[str, ...] = ()
    """Columns that hold a record's `seq`, renumbered on joining a bucket that is in use."""

    @property
    def documents(self) -> list[str]:
        return [name for name, kind in self.columns.items() if kind in ("list", "dict", "json")]


_INT, _MAYBE_INT, _TEXT, _MAYBE_TEXT = "int", "int | None", "str", "str | None"

HEADER = {"format": _TEXT, "version": _INT, "salt": _TEXT, "embedder": _MAYBE_TEXT}
BUCKET = {"tenant": _TEXT, "user": _TEXT, "agent": _TEXT, "changes": _INT, "size": _INT}
TRAILER = {"lines": _INT}

TABLES = {
    "records": Table(
        {column.name: str(column.type).partition("[")[0] for column in fields(Row)} | {"changed": _MAYBE_INT},
        key=("seq",),
        seqs=("seq", "previous", "session"),
    ),
    "messages": Table(
        dict.fromkeys(("seq", "thread", "project", "content"), _INT)
        | dict.fromkeys(("identity", "at", "parent"), _MAYBE_INT),
        key=("thread", "project", "seq"),
        seqs=("seq", "parent"),
    ),
    "edges": Table(
        {"source": _INT, "predicate": _TEXT, "target": _INT, "weight": "float", "created_at": _INT},
        key=("source", "predicate", "target"),
        seqs=("source", "target"),
    ),
    "audit": Table(
        {
            "seq": _INT,
            "entry": _INT,
            "action": _TEXT,
            "at": _INT,
            "actor": _MAYBE_TEXT,
            "reason": _MAYBE_TEXT,
        },
        key=("seq", "entry"),
        seqs=("seq",),
    ),
    "properties": Table(
        {"name": _TEXT, "project": _TEXT, "number": _INT, "document": "json"}, key=("name", "project")
    ),
    "jobs": Table(
        dict.fromkeys(("seq", "attempts", "lease", "confined"), _INT)
        | {"state": _TEXT, "error": _MAYBE_TEXT},
        key=("seq",),
        seqs=("seq",),
    ),
    "queries": Table(
        dict.fromkeys(("at", "entry", "all_projects", "sensitivity", "micros"), _INT)
        | {"purpose": _TEXT, "project": _TEXT, "thread": _MAYBE_TEXT, "query": _TEXT}
        | {"ids": "list", "scores": "list"},
        key=("purpose", "at", "entry"),
    ),
}

DERIVED = ("fields", "passages", "segments", "erasures")
"""Rebuilt from the records, except `erasures`, which only tells running caches what to drop."""


def to_row(line: Line) -> Row:
    return Row(**{name: value for name, value in line.items() if name != "changed"})
