"""What servers on one store share: leases, and the requests that carried an idempotency key.

A kept reply names its records instead of copying them, so erasing a record leaves no text here.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import plain
from mnemeter.model.times import DAY, SECOND
from mnemeter.store import records
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Database, Session
from mnemeter.store.settings import read_settings

_KEPT_FOR = DAY
_THE_REQUEST = "caller = ? AND request = ?"
_REFERENCE = "$record"
# These move with time or later writes and hold no text, so a replay gives them as they were.
_AS_ANSWERED = ("salience", "status", "pinned", "updated_at", "retired_at")


@dataclass(frozen=True, slots=True)
class Replay:
    """The reply to an earlier request, as plain JSON values."""

    reply: Any


def try_lease(database: Database, name: str, now: int, seconds: float) -> bool:
    """True for the one caller that gets `name` until `seconds` after `now`."""
    with database.write() as session:
        taken = session.run(
            "INSERT INTO leases (name, expires) VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET expires = excluded.expires WHERE leases.expires <= ?",
            [name, now + round(seconds * SECOND), now],
        )
    return bool(taken)


def claim_request(
    database: Database, caller_id: str, key: str, fingerprint: str | bytes, now: int
) -> Replay | None:
    """None if the request is new: carry it out, then finish or release it."""
    with database.write() as session:
        session.run("DELETE FROM requests WHERE caller = ? AND created_at < ?", [caller_id, now - _KEPT_FOR])
        request, asked = _request(session, caller_id, key), read_settings(session).digest(fingerprint)
        if session.run(
            "INSERT INTO requests (caller, request, fingerprint, created_at) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            [*request, asked, now],
        ):
            return None
        found = session.rows(f"SELECT fingerprint, reply FROM requests WHERE {_THE_REQUEST}", request)
        first_asked, reply = found[0] if found else (asked, None)  # released this very moment
        if first_asked != asked:
            raise InvalidInput("This Idempotency-Key was used for a different request; send a new one.")
        if reply is None:
            raise Conflict(
                "The request with this Idempotency-Key is still running, or its server stopped. Try again; "
                "if this persists, check whether it took effect and use a new key."
            )
        return Replay(_restored(session, json.loads(reply), now))


def finish_request(database: Database, caller_id: str, key: str, reply: Any) -> None:
    """Keep `reply`, a result as `plain` gives it, for replays."""
    with database.write() as session:
        session.run(
            f"UPDATE requests SET reply = ? WHERE {_THE_REQUEST}",
            [json.dumps(_without_text(session, reply)), *_request(session, caller_id, key)],
        )


def release_request(database: Database, caller_id: str, key: str) -> None:
    """Forget a request that failed, so that it can be tried again."""
    with database.write() as session:
        session.run(
            f"DELETE FROM requests WHERE {_THE_REQUEST} AND reply IS NULL", _request(session, caller_id, key)
        )


def _request(session: Session, caller_id: str, key: str) -> list[Any]:
    return [caller_id, read_settings(session).digest(key)]


def _without_text(session: Session, value: Any) -> Any:
    if isinstance(value, list):
        return [_without_text(session, item) for item in value]
    if not isinstance(value, dict):
        return value
    if not {"id", "text", "scope"} <= value.keys():
        return {name: _without_text(session, item) for name, item in value.items()}
    tenant, user, agent = (value["scope"].get(part) or "" for part in ("tenant", "user", "agent"))
    bucket = find_bucket(session, (tenant, user, agent))
    kept = {name: value[name] for name in _AS_ANSWERED if name in value}
    return {_REFERENCE: [bucket and bucket.id, value["id"]], **kept}


def _restored(session: Session, value: Any, now: int) -> Any:
    if isinstance(value, list):
        return [_restored(session, item, now) for item in value]
    if not isinstance(value, dict):
        return value
    if _REFERENCE not in value:
        return {name: _restored(session, item, now) for name, item in value.items()}
    bucket_id, id = value.pop(_REFERENCE)
    for name in session.rows("SELECT tenant, user_name, agent FROM buckets WHERE bucket = ?", [bucket_id]):
        bucket = Bucket(bucket_id, name[0], name[1], name[2], changes=0, size=0)
        for row in records.select(session, bucket, ("id = ?", [id])):
            return plain(row.to_record(bucket.name, now)) | value
    raise Conflict(
        "The request with this Idempotency-Key was carried out, but what it returned is now erased. "
        "Send a new key to do it again."
    )
