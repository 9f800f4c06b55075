"""How a record stands, or stood: its status at a moment, and whether a turn is outdated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mnemeter.model.scope import View
from mnemeter.model.times import NEVER
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row

_FACT = "semantic"
VERDICTS = {True: "outdated", False: "current"}
"""The actions that `mark_outdated` leaves in a trail."""


class Verdict(NamedTuple):
    seq: int
    at: int
    outdated: bool
    by: int | None


def verdicts(session: Session, bucket: Bucket) -> list[Verdict]:
    """What callers have said of records being outdated, each record's oldest first."""
    rows = session.rows(
        "SELECT a.seq, a.at, a.action, r.seq FROM audit a LEFT JOIN audit c "
        "ON c.bucket = a.bucket AND c.seq = a.seq AND c.entry = a.entry + 1 AND c.action = ? "
        "LEFT JOIN records r ON r.bucket = a.bucket AND r.id = c.reason "
        "WHERE a.bucket = ? AND a.action IN ('outdated', 'current') ORDER BY a.seq, a.entry",
        [trail.CAUSE, bucket.id],
    )
    return [Verdict(seq, at, action == VERDICTS[True], by) for seq, at, action, by in rows]


def rewind(session: Session, bucket: Bucket, rows: Sequence[Row], as_of: int | None) -> None:
    """Give rows that were just read the status that they had at `as_of`."""
    if as_of is None:
        return
    held = [row for row in rows if row.retired_at is None or row.retired_at > as_of]
    contested = trail.marked(session, bucket, [row.seq for row in held], trail.CONTESTED, as_of)
    for row in held:
        row.status, row.retired_at = "contested" if row.seq in contested else "active", None


def outdated(
    session: Session, bucket: Bucket, views: Sequence[View], rows: Sequence[Row], as_of: int | None
) -> set[int]:
    """The turns among `rows` that a retired or erased fact cited, and no current one does."""
    turns = [row.seq for row in rows if row.type == "episodic"]
    if not turns:
        return set()
    moment = NEVER if as_of is None else as_of
    stale = trail.marked(session, bucket, turns, trail.OUTDATED, moment)
    if not (edges := trail.edges_at(session, bucket, "target", turns, [trail.EVIDENCE])):
        return stale
    citing = session.among("seq", [edge.source for edge in edges])
    known = records.select(
        session, bucket, citing, ("type = ? AND created_at <= ?", [_FACT, moment]), records.visible_to(views)
    )
    current = {fact.seq: fact.retired_at is None or fact.retired_at > moment for fact in known}
    stale.update(edge.target for edge in edges if edge.source in current)
    return stale - {edge.target for edge in edges if current.get(edge.source)}


def mark_outdated(session: Session, bucket: Bucket, leaving: Sequence[int], now: int | None) -> None:
    """Before facts are deleted, mark the turns they cited. With no `now`, only retired facts count."""
    edges = trail.edges_at(session, bucket, "source", leaving, [trail.EVIDENCE])
    gone = set(leaving)
    edges = [edge for edge in edges if edge.target not in gone]
    rows = records.by_seq(session, bucket, [seq for edge in edges for seq in (edge.source, edge.target)])
    for edge in edges:
        fact, turn = rows[edge.source], rows[edge.target]
        since = now if fact.retired_at is None else fact.retired_at
        if since is not None and (fact.type, turn.type) == (_FACT, "episodic"):
            trail.audit(session, bucket, turn.seq, trail.OUTDATED, since)
