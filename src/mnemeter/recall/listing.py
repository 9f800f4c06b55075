"""Reading records without a query, and stubs for those one level above a view.

Whether a stub appears, and where, depends only on what the stub itself shows. Otherwise a caller
could spell out hidden text with queries or filters.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from mnemeter.engine import Engine
from mnemeter.engine.lookup import readable
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import AuditEntry, Hit, Page, Record
from mnemeter.model.scope import HIGHEST, BucketName, View
from mnemeter.model.times import from_micros
from mnemeter.recall import listing
from mnemeter.store import causes, records, status, trail
from mnemeter.store.buckets import find_bucket
from mnemeter.store.clauses import above, below, negated
from mnemeter.store.database import Clause
from mnemeter.store.rows import Row
from mnemeter.store.shadowing import shadowed

_CURSOR = re.compile(r"([0-9]{1,4})\.([0-9]{1,18})")


def get(engine: Engine, view: View, id: object) -> Record:
    with engine.database.read() as session:
        bucket, row = readable(session, view, id)
    return row.to_record(bucket.name, engine.now())


def history(engine: Engine, view: View, id: object) -> list[Record]:
    with engine.database.read() as session:
        bucket, row = readable(session, view, id)
        versions = session.among("seq", sorted(trail.with_revisions(session, bucket, [row.seq])))
        rows = records.select(session, bucket, versions, records.visible_to(view.by_bucket()[bucket.name]))
    return [version.to_record(bucket.name, engine.now()) for version in rows]


def audit(engine: Engine, view: View, id: object) -> list[AuditEntry]:
    with engine.database.read() as session:
        bucket, row = readable(session, view, id)
        views = view.by_bucket()[bucket.name]
        entries = causes.entries(session, bucket, row.seq)
        told_of = session.among("seq", sorted({seq for entry in entries for seq in entry.causes}))
        seen = set(records.select_seqs(session, bucket, told_of, records.visible_to(views)))
    shown = []
    if not entries or entries[0].action != "create":
        shown.append(AuditEntry(action="create", at=from_micros(row.created_at)))
    for entry in entries:
        at = from_micros(entry.at)
        # Format 3 kept what was said of a fork after erasing it, and nothing tells how secret it was.
        orphan = entry.action in ("fork", "merge") and not entry.causes
        if entry.causes <= seen and (not orphan or any(one.max_level == HIGHEST for one in views)):
            shown.append(AuditEntry(action=entry.action, at=at, actor=entry.actor, reason=entry.reason))
        elif orphan or entry.action != "fork":  # the record's status tells of the others, but not of a fork
            shown.append(AuditEntry(action=entry.action, at=at))
    return shown


def list_records(
    engine: Engine,
    view: View,
    filters: Filters,
    *,
    limit: object,
    cursor: object,
    retired: object = False,
    redacted: object = False,
    oldest_first: object = False,
) -> Page:
    """In order of writing: the view's own bucket, then each that it also reads."""
    wanted = checks.count(limit, "limit")
    past, stubs = checks.flag(retired, "retired"), checks.flag(redacted, "redacted")
    latest = not checks.flag(oldest_first, "oldest_first")
    first_source, last_seen = _read_cursor(cursor)
    now = engine.now()
    found: list[tuple[str, Record]] = []
    with engine.database.read() as session:
        overridden = {} if past else shadowed(session, view, filters.as_of, now)
        for source, (name, views) in enumerate(view.by_bucket().items()):
            if source < first_source or len(found) > wanted or not (bucket := find_bucket(session, name)):
                continue
            reach = listing.with_stubs(views, filters) if stubs else records.visible_to(views)
            clauses = [reach, *records.matching(session, bucket, filters, now, retired=past)]
            if source == first_source and last_seen is not None:
                clauses.append((below if latest else above)("seq", last_seen))
            if overridden.get(name):
                clauses.append(negated(session.among("seq", overridden[name])))
            rows = records.select(session, bucket, *clauses, latest=latest, limit=wanted + 1 - len(found))
            status.rewind(session, bucket, rows, filters.as_of)
            found += [(f"{source}.{row.seq}", listing.shown(row, name, views, now)) for row in rows]
    return Page(
        [record for _, record in found[:wanted]], found[wanted - 1][0] if len(found) > wanted else None
    )


def stub_hits(engine: Engine, view: View, filters: Filters, count: int) -> list[Hit]:
    """Up to `count` stubs for a recall, the latest written first. The query plays no part."""
    now = engine.now()
    stubs: list[Record] = []
    with engine.database.read() as session:
        for name, views in view.by_bucket().items():
            if len(stubs) >= count or not (bucket := find_bucket(session, name)):
                continue
            clauses = [listing.with_stubs(views, filters), negated(records.visible_to(views))]
            clauses += records.matching(session, bucket, filters, now)
            rows = records.select(session, bucket, *clauses, latest=True, limit=count - len(stubs))
            status.rewind(session, bucket, rows, filters.as_of)
            stubs += [listing.shown(row, name, views, now) for row in rows]
    return [Hit(id=stub.id, text="", score=0.0, record=stub, signals={}) for stub in stubs]


def _read_cursor(cursor: object) -> tuple[int, int | None]:
    if cursor is None:
        return 0, None
    if not isinstance(cursor, str) or not (match := _CURSOR.fullmatch(cursor)):
        raise InvalidInput("cursor is not one that list returned; pass the last page's cursor, or none.")
    return int(match[1]), int(match[2])


def with_stubs(views: Sequence[View], filters: Filters) -> Clause:
    """What the views see, and one level more unless a filter tests something that a stub hides."""
    if filters.tags or filters.where or filters.thread is not None:
        return records.visible_to(views)
    return records.visible_to(replace(view, max_level=view.max_level + 1) for view in views)


def shown(row: Row, name: BucketName, views: Sequence[View], now: int) -> Record:
    """The record if one of the views sees it, or else its stub."""
    if any(view.sees(row.project, row.sensitivity) for view in views):
        return row.to_record(name, now)
    # Built up from what may be shown, so that a field added later is hidden by default.
    stub = Row(
        text="",
        id=row.id,
        type=row.type,
        project=row.project,
        sensitivity=row.sensitivity,
        status=row.status,
        at=row.at,
        created_at=row.created_at,
        updated_at=row.created_at,
        retired_at=row.retired_at,
        confidence=0.0,
        salience=0.0,
    )
    return replace(stub.to_record(name, now), redacted=True)
