"""Reading records without a query."""

from __future__ import annotations

import re

from mnemeter.engine import Engine
from mnemeter.lifecycle.access import readable
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import Page, Record
from mnemeter.model.scope import View
from mnemeter.store import records, trail
from mnemeter.store.buckets import find_bucket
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


def list_records(engine: Engine, view: View, filters: Filters, *, limit: object, cursor: object) -> Page:
    """Newest write first: the view's own bucket, then each that it also reads."""
    wanted = checks.count(limit, "limit")
    first_source, before = _read_cursor(cursor)
    now = engine.now()
    found: list[tuple[str, Record]] = []
    with engine.database.read() as session:
        overridden = shadowed(session, view, filters.as_of, now)
        for source, (name, views) in enumerate(view.by_bucket().items()):
            if source < first_source or len(found) > wanted or not (bucket := find_bucket(session, name)):
                continue
            clauses = [records.visible_to(views), *records.matching(session, bucket, filters, now)]
            if source == first_source and before is not None:
                clauses.append(("seq < ?", [before]))
            if overridden.get(name):
                among, seqs = session.among("seq", overridden[name])
                clauses.append((f"NOT ({among})", seqs))
            rows = records.select(session, bucket, *clauses, order="seq DESC", limit=wanted + 1 - len(found))
            found += [(f"{source}.{row.seq}", row.to_record(name, now)) for row in rows]
    return Page(
        [record for _, record in found[:wanted]], found[wanted - 1][0] if len(found) > wanted else None
    )


def _read_cursor(cursor: object) -> tuple[int, int | None]:
    if cursor is None:
        return 0, None
    if not isinstance(cursor, str) or not (match := _CURSOR.fullmatch(cursor)):
        raise InvalidInput("cursor is not one that list returned; pass the last page's cursor, or none.")
    return int(match[1]), int(match[2])
