"""Listing a tenant's users and a view's threads. A record that the view may not see counts for nothing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.rosters import Thread, ThreadPage, User, UserPage
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.store import census, records
from mnemeter.store.buckets import find_bucket
from mnemeter.store.database import Clause, all_of

_OPENING_CHARACTERS = 200
_WRONG_CURSOR = "cursor is not one that this verb gave; pass the last page's, or none."


def users(engine: Engine, view: View, *, limit: object, cursor: object) -> UserPage:
    most, start = checks.count(limit, "limit"), "" if cursor is None else _name_in(cursor)
    if not (view.project or view.project_only):  # it could narrow to any project
        view = replace(view, all_projects=True)
    seen = records.visible_to(view.for_any_user())
    with engine.database.read() as session:
        counts = census.by_user(session, view, seen, _current(engine), start=start, limit=most + 1)
    found = [_user(list(buckets)) for _, buckets in groupby(counts, lambda count: count.user)]
    return UserPage(found[:most], counts[-1].user.encode().hex() if found[most:] else None)


def threads(engine: Engine, view: View, *, limit: object, cursor: object) -> ThreadPage:
    most, start = checks.count(limit, "limit"), None if cursor is None else _seq_in(cursor)
    seen = all_of([records.visible_to(view.by_bucket()[view.bucket]), _current(engine)])
    with engine.database.read() as session:
        if (bucket := find_bucket(session, view.bucket)) is None:
            return ThreadPage([], None)
        start = bucket.size if start is None else start
        counts = census.by_thread(session, bucket, seen, start=start, limit=most + 1)
        firsts = records.by_seq(session, bucket, [count.first_seq for count in counts])
    found = [
        Thread(
            name=count.name,
            records=count.records,
            first_at=from_micros(count.first_at),
            last_at=from_micros(count.last_at),
            opening=firsts[count.first_seq].text[:_OPENING_CHARACTERS],
        )
        for count in counts
    ]
    return ThreadPage(found[:most], str(counts[-1].last_seq) if found[most:] else None)


def _current(engine: Engine) -> Clause:
    return all_of([records.MEMORIES, records.CURRENT, records.in_force(engine.now())])


def _user(buckets: list[census.BucketCount]) -> User:
    return User(
        name=buckets[0].user or None,
        agents=tuple(bucket.agent or None for bucket in buckets),
        records=sum(bucket.records for bucket in buckets),
        written_at=from_micros(max(bucket.written_at for bucket in buckets)),
    )


def _name_in(cursor: object) -> str:
    with suppress(ValueError):
        if isinstance(cursor, str):
            return checks.label(bytes.fromhex(cursor).decode(), "cursor")
    raise InvalidInput(_WRONG_CURSOR)


def _seq_in(cursor: object) -> int:
    if not (isinstance(cursor, str) and cursor.isdecimal() and len(cursor) <= 18):
        raise InvalidInput(_WRONG_CURSOR)
    return int(cursor)
