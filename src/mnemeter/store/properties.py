"""Small named values of a bucket or of one project in it: usage counts, policies and progress marks."""

from __future__ import annotations

import json
from typing import Any

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session

INSTRUCTIONS = "instructions"
REPOSITORY = "repository"

_UPSERT = (
    "INSERT INTO properties (bucket, name, project, number, document) VALUES (?, ?, ?, ?, ?) "
    "ON CONFLICT (bucket, name, project) DO UPDATE SET "
)
_ONE = "bucket = ? AND name = ? AND project = ?"


def read(session: Session, bucket: Bucket, name: str, project: str) -> tuple[int, Any] | None:
    """The number and the document, which is any JSON value."""
    rows = session.rows(f"SELECT number, document FROM properties WHERE {_ONE}", [bucket.id, name, project])
    return (rows[0][0], json.loads(rows[0][1] or "null")) if rows else None


def numbers(session: Session, bucket: Bucket, name: str) -> dict[str, int]:
    """The number of every project that has this property."""
    sql = "SELECT project, number FROM properties WHERE bucket = ? AND name = ?"
    return dict(session.rows(sql, [bucket.id, name]))


def documents(session: Session, bucket: Bucket, name: str) -> dict[str, Any]:
    """The document of every project that has this property."""
    rows = session.rows(
        "SELECT project, document FROM properties WHERE bucket = ? AND name = ?", [bucket.id, name]
    )
    return {project: json.loads(document or "null") for project, document in rows}


def write(
    session: Session, bucket: Bucket, name: str, project: str, number: int = 0, document: Any = None
) -> None:
    session.run(
        _UPSERT + "number = excluded.number, document = excluded.document",
        [bucket.id, name, project, number, None if document is None else json.dumps(document)],
    )


def add(session: Session, bucket: Bucket, name: str, project: str, amount: int = 1) -> None:
    session.run(
        _UPSERT + "number = properties.number + excluded.number", [bucket.id, name, project, amount, None]
    )


def remove(session: Session, bucket: Bucket, name: str, project: str) -> None:
    session.run(f"DELETE FROM properties WHERE {_ONE}", [bucket.id, name, project])


def forget_project(session: Session, bucket: Bucket, project: str) -> None:
    session.run("DELETE FROM properties WHERE bucket = ? AND project = ?", [bucket.id, project])
