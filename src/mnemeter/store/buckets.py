"""Buckets, and the change counter that orders each one's writes."""

import secrets
import unicodedata
from dataclasses import dataclass

from mnemeter.model.names import usual_form
from mnemeter.model.scope import BucketName
from mnemeter.store.database import Session
from mnemeter.store.schema import BUCKET_TABLES

_COLUMNS = "bucket, tenant, user_name, agent, changes, size"
_NAMED = "tenant = ? AND user_name = ? AND agent = ?"


@dataclass(slots=True)
class Bucket:
    id: int
    tenant: str
    user: str
    agent: str
    changes: int
    size: int
    """How many records it has ever held, which is also the next one's `seq`."""

    @property
    def name(self) -> BucketName:
        return self.tenant, self.user, self.agent


def find_bucket(session: Session, name: BucketName) -> Bucket | None:
    rows = session.rows(f"SELECT {_COLUMNS} FROM buckets WHERE {_NAMED}", name)
    return Bucket(*rows[0]) if rows else None


def list_buckets(session: Session, *, tenant: str | None = None, user: str | None = None) -> list[Bucket]:
    chosen = {"tenant": tenant, "user_name": user}
    where = " AND ".join(["1 = 1", *(f"{name} = ?" for name, value in chosen.items() if value is not None)])
    rows = session.rows(
        f"SELECT {_COLUMNS} FROM buckets WHERE {where} ORDER BY tenant, user_name, agent",
        [value for value in chosen.values() if value is not None],
    )
    return [Bucket(*row) for row in rows]


def any_bucket(session: Session) -> bool:
    return bool(session.rows("SELECT 1 FROM buckets LIMIT 1"))


def users_like(session: Session, tenant: str, user: str) -> list[str]:
    """The tenant's users whose names differ from this one at most in outer spaces and accents' form."""
    usual = usual_form(user)
    # ASCII's blanks sort before "!", so three short ranges of the index hold them, however many users exist.
    sql = "SELECT user_name FROM buckets WHERE tenant = ? AND user_name >= ? AND user_name < ?"
    starts = {"", usual, unicodedata.normalize("NFD", usual)}
    near = {name for start in starts for (name,) in session.rows(sql, [tenant, start, f"{start}!"])}
    return sorted(name for name in near if usual_form(name) == usual)


def lock_bucket(session: Session, name: BucketName) -> Bucket:
    """Count a change to the bucket, creating it if need be. Its row stays locked until commit."""
    rows = session.rows(
        f"INSERT INTO buckets ({_COLUMNS}) VALUES (?, ?, ?, ?, 1, 0) ON CONFLICT (tenant, user_name, agent) "
        f"DO UPDATE SET changes = buckets.changes + 1 RETURNING {_COLUMNS}",
        [secrets.randbits(47), *name],
    )
    return Bucket(*rows[0])


def grow_bucket(session: Session, bucket: Bucket, count: int) -> None:
    bucket.size += count
    session.run("UPDATE buckets SET size = ? WHERE bucket = ?", [bucket.size, bucket.id])


def set_changes(session: Session, bucket: Bucket, changes: int) -> None:
    session.run("UPDATE buckets SET changes = ? WHERE bucket = ?", [changes, bucket.id])


def drop_bucket(session: Session, bucket: Bucket) -> int:
    """Delete a bucket with all that it holds, and return the number of records."""
    deleted = {
        table: session.run(f"DELETE FROM {table} WHERE bucket = ?", [bucket.id])
        for table in ("buckets", *BUCKET_TABLES)
    }
    return deleted["records"]
