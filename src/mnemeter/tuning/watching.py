"""The recall log: turning it on, reading it, and summing it up."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.queries import LoggedRecall, RecallPage, RecallReport
from mnemeter.model.record import DOCUMENT, Record
from mnemeter.model.scope import BucketName, Scope, View
from mnemeter.model.times import DAY, NEVER, from_micros
from mnemeter.store import queries, records
from mnemeter.store.buckets import Bucket, list_buckets
from mnemeter.store.clauses import negated, of_type
from mnemeter.store.database import Session
from mnemeter.store.queries import Asked, Kind
from mnemeter.store.tenants import lock_tenant, read_tenant, set_tenant

WEAK = 0.2
_MOST_DAYS = 3650
_MOST_REPORTED = 100_000
_CURSOR = re.compile(r"(-?[0-9]{1,18})\.([0-9]{1,19})")


def set_recall_log(engine: Engine, view: View, days: object) -> None:
    view.require_writable()
    kept = 0.0 if days is None else checks.number(days, "days", 0, _MOST_DAYS)
    with engine.database.erase() as session:
        lock_tenant(session, view.tenant, erasing=not kept)
        set_tenant(session, view.tenant, log_days=kept)
        queries.expire(session, view.tenant, engine.now() - round(kept * DAY) if kept else NEVER)


def recall_log(engine: Engine, view: View, **options: Any) -> RecallPage:
    found, cursor = page(engine, view, "recall", **options)
    return RecallPage([_logged(*one) for one in found], cursor)


def page(
    engine: Engine, view: View, kind: Kind, *, all_users: object, limit: object, cursor: object
) -> tuple[list[tuple[BucketName, Asked]], str | None]:
    most = checks.count(limit, "limit")
    seen = queries.seen_by(view, all_users=checks.flag(all_users, "all_users"))
    before = None
    if cursor is not None:
        if not (match := _CURSOR.fullmatch(checks.label(cursor, "cursor"))):
            raise InvalidInput("cursor is not one that this verb gave; pass the last page's, or none.")
        before = int(match[1]), min(int(match[2]), 2**63 - 1)
    engine.log.flush()
    with engine.database.read() as session:
        since = _kept_since(engine, session, view) if kind == "recall" else -NEVER
        found = queries.latest(session, kind, seen, since=since, before=before, limit=most + 1)
    last = found[most - 1][1] if len(found) > most else None
    return found[:most], last and f"{last.at}.{last.entry}"


def scope_of(name: BucketName, asked: Asked) -> Scope:
    return Scope(*(part or None for part in (*name, asked.project)))


def report(engine: Engine, view: View, *, all_users: object, limit: object) -> RecallReport:
    most, everyone = checks.count(limit, "limit", 0), checks.flag(all_users, "all_users")
    seen = queries.seen_by(view, all_users=everyone)
    engine.log.flush()
    with engine.database.read() as session:
        days, since = read_tenant(session, view.tenant).log_days, _kept_since(engine, session, view)
        found = queries.latest(session, "recall", seen, since=since, before=None, limit=_MOST_REPORTED)
        used = {id for _, asked in found for id in asked.ids}
        buckets = _buckets(session, view, everyone) if days else []
        memories, never_used, oldest = _unused(session, view, buckets, used, most, engine.now())
        labels = queries.count(session, "label", seen)
    tops = np.array([max(asked.scores, default=0.0) for _, asked in found])
    weakest: dict[str, LoggedRecall] = {}
    for place in np.argsort(tops, kind="stable").tolist():
        if len(weakest) >= most:
            break
        weakest.setdefault(found[place][1].query, _logged(*found[place]))
    median, p95 = np.percentile([asked.micros / 1e6 for _, asked in found] or [0], [50, 95]).tolist()
    by_day = sorted(Counter(asked.at // DAY for _, asked in found).items())
    return RecallReport(
        days=days,
        recalls=len(found),
        recalls_by_day={from_micros(day * DAY).date().isoformat(): count for day, count in by_day},
        median_seconds=median,
        p95_seconds=p95,
        empty_share=float((tops == 0).sum()) / max(1, len(found)),
        weak_share=float(((tops > 0) & (tops < WEAK)).sum()) / max(1, len(found)),
        weakest=list(weakest.values()),
        memories=memories,
        never_used=never_used,
        oldest_unused=oldest,
        labels=labels,
    )


def _kept_since(engine: Engine, session: Session, view: View) -> int:
    return engine.now() - round(read_tenant(session, view.tenant).log_days * DAY)


def _buckets(session: Session, view: View, everyone: bool) -> list[Bucket]:
    found = list_buckets(session, tenant=view.tenant, user=view.user if view.user or not everyone else None)
    return [one for one in found if one.agent == view.agent or (everyone and not view.agent)]


def _unused(
    session: Session, view: View, buckets: list[Bucket], used: set[str], most: int, now: int
) -> tuple[int, int, list[Record]]:
    """How many memories there are, how many are unused, and the oldest of those."""
    total, unused = 0, []
    current = records.CURRENT, records.visible_to([view]), negated(of_type(DOCUMENT))
    for place, bucket in enumerate(buckets):
        rows = records.values(session, bucket, ["at", "seq", "id"], *current)
        total += len(rows)
        unused += [(at, place, seq) for at, seq, id in rows if id not in used]
    oldest = [
        records.by_seq(session, buckets[place], [seq])[seq].to_record(buckets[place].name, now)
        for _, place, seq in sorted(unused)[:most]
    ]
    return total, len(unused), oldest


def _logged(name: BucketName, asked: Asked) -> LoggedRecall:
    return LoggedRecall(
        query=asked.query,
        ids=tuple(asked.ids),
        scores=tuple(asked.scores),
        seconds=asked.micros / 1e6,
        at=from_micros(asked.at),
        scope=scope_of(name, asked),
    )
