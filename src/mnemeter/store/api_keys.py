"""The servers' keys. Only a digest of each secret is kept."""

from __future__ import annotations

from typing import NamedTuple

from mnemeter.store.database import Database


class KeyRow(NamedTuple):
    id: str
    name: str | None
    rights: str
    created_at: int
    revoked_at: int | None
    digest: bytes


_COLUMNS = ", ".join(KeyRow._fields)


def insert(database: Database, row: KeyRow) -> None:
    with database.write() as session:
        session.run(f"INSERT INTO api_keys ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", row)


def oldest_first(database: Database) -> list[KeyRow]:
    return _select(database, "ORDER BY created_at, id")


def unrevoked(database: Database, id: str) -> KeyRow | None:
    return next(iter(_select(database, "WHERE id = ? AND revoked_at IS NULL", id)), None)


def any_made(database: Database) -> bool:
    return bool(_select(database, "LIMIT 1"))


def revoke(database: Database, id: str, now: int) -> KeyRow | None:
    sql = f"UPDATE api_keys SET revoked_at = coalesce(revoked_at, ?) WHERE id = ? RETURNING {_COLUMNS}"
    with database.write() as session:
        return next(map(KeyRow._make, session.rows(sql, [now, id])), None)


def _select(database: Database, tail: str, *parameters: str) -> list[KeyRow]:
    with database.read() as session:
        return [KeyRow(*row) for row in session.rows(f"SELECT {_COLUMNS} FROM api_keys {tail}", parameters)]
