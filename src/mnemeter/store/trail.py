"""Edges between records, and the audit trail of each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session, all_of

REVISIONS = ("supersedes", "merged_from")
"""Edges from a record to its earlier versions."""
EVIDENCE = "derived_from"
REINFORCE = "reinforce"

# Marks are the engine's own text-free entries in a trail.
CONTESTED = "mark:contested"
OUTDATED = "mark:outdated"
CAUSE = "mark:cause"
"""Its reason is the id of the record that the entry before it tells of."""
AUTOMATIC = "mark:automatic"
"""One for each of the record's reinforcements that was nobody's feedback."""
MARKS = (CONTESTED, OUTDATED, CAUSE, AUTOMATIC)


class EdgeRow(NamedTuple):
    source: int
    predicate: str
    target: int
    weight: float
    created_at: int


def link(session: Session, bucket: Bucket, *edges: EdgeRow) -> None:
    session.run_many(
        f"INSERT INTO edges (bucket, {', '.join(EdgeRow._fields)}) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        [(bucket.id, *edge) for edge in edges],
    )


def edges_at(
    session: Session, bucket: Bucket, end: str, seqs: Sequence[int], predicates: Sequence[str] = ()
) -> list[EdgeRow]:
    """Edges whose `end`, "source" or "target", is one of `seqs`."""
    where, parameters = all_of([("bucket = ?", [bucket.id]), session.among(end, seqs)])
    rows = session.rows(f"SELECT {', '.join(EdgeRow._fields)} FROM edges WHERE {where}", parameters)
    return sorted(edge for edge in map(EdgeRow._make, rows) if not predicates or edge.predicate in predicates)


def audit(
    session: Session,
    bucket: Bucket,
    seq: int,
    action: str,
    at: int,
    *,
    reason: str | None = None,
    actor: str | None = None,
    cause: str | None = None,
) -> None:
    """Add to a record's trail. Its creation is not stored: the record itself says when that was.

    `cause` is the id of another record that the entry tells of.
    """
    session.run(
        "INSERT INTO audit (bucket, seq, entry, action, at, actor, reason) "
        "VALUES (?, ?, (SELECT count(*) FROM audit WHERE bucket = ? AND seq = ?), ?, ?, ?, ?)",
        [bucket.id, seq, bucket.id, seq, action, at, actor, reason],
    )
    if cause is not None:
        audit(session, bucket, seq, CAUSE, at, reason=cause)


def marked(session: Session, bucket: Bucket, seqs: Sequence[int], mark: str, moment: int) -> set[int]:
    """Those of the records that had the mark by `moment`."""
    where, parameters = all_of(
        [("bucket = ? AND action = ? AND at <= ?", [bucket.id, mark, moment]), session.among("seq", seqs)]
    )
    return {seq for (seq,) in session.rows(f"SELECT seq FROM audit WHERE {where}", parameters)}


def with_revisions(session: Session, bucket: Bucket, seqs: Iterable[int]) -> set[int]:
    """These records, with every earlier and later version of them."""
    found = set(seqs)
    frontier = sorted(found)
    while frontier:
        edges = [
            edge
            for end in ("source", "target")
            for edge in edges_at(session, bucket, end, frontier, REVISIONS)
        ]
        frontier = sorted({seq for edge in edges for seq in (edge.source, edge.target)} - found)
        found.update(frontier)
    return found
