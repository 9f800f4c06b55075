"""What must go, or change, when records are erased."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session

_ORIGINS = (trail.EVIDENCE, *trail.REVISIONS)
_MENTIONS = ("mentions_entity", "subject_entity", "object_entity")


def with_dependants(session: Session, bucket: Bucket, seqs: Iterable[int]) -> set[int]:
    """These records and, transitively, those that would have no origin left without them."""
    doomed = set(seqs)
    frontier = sorted(doomed)
    while frontier:
        orphans = _underived(session, bucket, frontier, doomed) | _unmentioned(
            session, bucket, frontier, doomed
        )
        frontier = sorted(orphans - doomed)
        doomed.update(frontier)
    return doomed


def _underived(session: Session, bucket: Bucket, frontier: Sequence[int], doomed: set[int]) -> set[int]:
    """A record's origins are its evidence or, if it cites none, the versions it replaced."""
    heirs = {edge.source for edge in trail.edges_at(session, bucket, "target", frontier, _ORIGINS)} - doomed
    evidence: dict[int, set[int]] = {}
    earlier: dict[int, set[int]] = {}
    for edge in trail.edges_at(session, bucket, "source", sorted(heirs), _ORIGINS):
        (evidence if edge.predicate == trail.EVIDENCE else earlier).setdefault(edge.source, set()).add(
            edge.target
        )
    return {seq for seq, origins in (earlier | evidence).items() if origins <= doomed}


def _unmentioned(session: Session, bucket: Bucket, frontier: Sequence[int], doomed: set[int]) -> set[int]:
    """The entities that the frontier names and no survivor does, in any of their versions."""
    named = {edge.target for edge in trail.edges_at(session, bucket, "source", frontier, _MENTIONS)} - doomed
    orphans: set[int] = set()
    for entity in named:
        versions = trail.with_revisions(session, bucket, [entity])
        mentions = trail.edges_at(session, bucket, "target", sorted(versions), _MENTIONS)
        if all(edge.source in doomed for edge in mentions):
            orphans |= versions
    return orphans


def drop_references(session: Session, bucket: Bucket, doomed: Sequence[int], now: int) -> None:
    """Take the records' ids out of every survivor's provenance and payload."""
    among, seqs = session.among("seq", doomed)
    ids = {
        id
        for (id,) in session.rows(f"SELECT id FROM records WHERE bucket = ? AND {among}", [bucket.id, *seqs])
    }
    # A reference need not have an edge, so every survivor that could hold one is read.
    structured = ("provenance IS NOT NULL OR payload IS NOT NULL", list[Any]())
    after = -1
    while ids and (
        rows := records.select(
            session, bucket, ("seq > ?", [after]), structured, (f"NOT ({among})", seqs), limit=1000
        )
    ):
        after = rows[-1].seq
        for row in rows:
            provenance, payload = _without(row.provenance, ids), _without(row.payload, ids)
            if (provenance, payload) != (row.provenance, row.payload):
                records.update(session, bucket, row, now, provenance=provenance, payload=payload)


def _without(value: Any, ids: set[str]) -> Any:
    def named(item: Any) -> bool:
        return isinstance(item, str) and item in ids

    def cites(item: Any) -> bool:
        return named(item) or (
            isinstance(item, dict) and (named(item.get("ref")) or named(item.get("source_id")))
        )

    if isinstance(value, list):
        return [_without(item, ids) for item in value if not cites(item)]
    if isinstance(value, dict):
        return {name: _without(item, ids) for name, item in value.items() if not named(item)}
    return value
