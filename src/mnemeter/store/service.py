"""What servers on one store share: leases, and the requests that carried an idempotency key."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from mnemeter.model.errors import InvalidInput, StillRunning
from mnemeter.model.scope import View
from mnemeter.model.times import DAY, SECOND
from mnemeter.store.database import Database, Session
from mnemeter.store.replies import Replies
from mnemeter.store.settings import read_settings

_KEPT_FOR = DAY
_THE_REQUEST = "caller = ? AND request = ?"
_ANY_PROJECT = View(all_projects=True)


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
    database: Database,
    caller_id: str,
    key: str,
    fingerprint: str | bytes,
    now: int,
    view: View = _ANY_PROJECT,
) -> Replay | None:
    """None if the request is new: carry it out, then finish or release it."""
    with database.write() as session:
        session.run("DELETE FROM requests WHERE caller = ? AND created_at < ?", [caller_id, now - _KEPT_FOR])
        request, settings = _request(session, caller_id, key), read_settings(session)
        # The key is not stored, so whoever holds the file cannot test a guess at an erased request.
        asked = settings.digest(key, fingerprint)
        if session.run(
            "INSERT INTO requests (caller, request, fingerprint, created_at) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            [*request, asked, now],
        ):
            return None
        found = session.rows(f"SELECT fingerprint, reply FROM requests WHERE {_THE_REQUEST}", request)
        first_asked, reply = found[0] if found else (asked, None)  # released this very moment
        if first_asked not in (asked, settings.digest(fingerprint)):  # format 3 left the key out
            raise InvalidInput("This Idempotency-Key was used for a different request; send a new one.")
        if reply is None:
            raise StillRunning(
                "The request with this Idempotency-Key is still running, or its server stopped. Try again; "
                "if this persists, check whether it took effect and use a new key."
            )
        return Replay(Replies(session, view).restored(json.loads(reply), now))


def finish_request(
    database: Database, caller_id: str, key: str, reply: Any, view: View = _ANY_PROJECT
) -> None:
    """Keep `reply`, a result as `plain` gives it, for replays."""
    with database.write() as session:
        session.run(
            f"UPDATE requests SET reply = ? WHERE {_THE_REQUEST}",
            [json.dumps(Replies(session, view).without_text(reply)), *_request(session, caller_id, key)],
        )


def release_request(database: Database, caller_id: str, key: str) -> None:
    """Forget a request that failed, so that it can be tried again."""
    with database.write() as session:
        session.run(
            f"DELETE FROM requests WHERE {_THE_REQUEST} AND reply IS NULL", _request(session, caller_id, key)
        )


def _request(session: Session, caller_id: str, key: str) -> list[Any]:
    return [caller_id, read_settings(session).digest(key)]
