"""Which other record an audit entry tells of: the new version, the fork or the rival.

The entry's reason and actor are that record's secrets too. They show only with it, and go with it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from mnemeter.store import trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session

FORK = "forked_from"
_RIVAL = "contested_by"
OUTDATED_BY = "outdated_by"
_ACTIONS = {
    "supersedes": "revise",
    "merged_from": "merge",
    FORK: "fork",
    _RIVAL: "revise",
    OUTDATED_BY: "outdated",
}
_ONE = "bucket = ? AND seq = ?"


class Entry(NamedTuple):
    number: int
    action: str
    at: int
    actor: str | None
    reason: str | None
    causes: frozenset[int]
    """The `seq` of the record that it tells of or, where no mark says which, of each that it may."""


def entries(session: Session, bucket: Bucket, seq: int) -> list[Entry]:
    """A record's trail without its marks, oldest first."""
    rows = session.rows(
        f"SELECT entry, action, at, actor, reason FROM audit WHERE {_ONE} ORDER BY entry", [bucket.id, seq]
    )
    among, ids = session.among("id", [row[4] or "" for row in rows if row[1] == trail.CAUSE] or [""])
    marked = dict(
        session.rows(f"SELECT id, seq FROM records WHERE bucket = ? AND {among}", [bucket.id, *ids])
    )
    named = set(marked.values())
    unmarked = [(action, other) for _, action, other in _links(session, bucket, [seq]) if other not in named]
    found = []
    for (number, action, at, actor, reason), following in zip_longest(rows, rows[1:]):
        if action in trail.MARKS:
            continue
        if following and following[1] == trail.CAUSE:
            causes = {marked[following[4]]} if following[4] in marked else set()
        else:
            causes = {other for kind, other in unmarked if kind == action}
            if action == "fork":  # a fork's own trail starts with the same words
                causes = {other for other in causes if _first(session, bucket, other) == (at, actor, reason)}
        found.append(Entry(number, action, at, actor, reason, frozenset(causes)))
    return found


def forget(session: Session, bucket: Bucket, leaving: Sequence[int]) -> None:
    """Before records are deleted, take what was said of them out of the survivors' trails."""
    gone = set(leaving)
    survivors = {seq for seq, _, _ in _links(session, bucket, leaving, of_causes=True)} - gone
    session.run_many(
        f"UPDATE audit SET actor = NULL, reason = NULL WHERE {_ONE} "
        "AND (entry = ? OR (entry = ? AND action = ?))",
        [
            (bucket.id, seq, entry.number, entry.number + 1, trail.CAUSE)
            for seq in sorted(survivors)
            for entry in entries(session, bucket, seq)
            if entry.causes & gone
        ],
    )


def _links(
    session: Session, bucket: Bucket, seqs: Sequence[int], *, of_causes: bool = False
) -> list[tuple[int, str, int]]:
    """Each revised record, with the action in its trail and the cause. `seqs` are one end or the other."""
    revised, cause = ("source", "target") if of_causes else ("target", "source")
    versions = trail.edges_at(session, bucket, revised, seqs, [*trail.REVISIONS, FORK])
    disputes = trail.edges_at(
        session, bucket, cause, seqs, [_RIVAL, OUTDATED_BY]
    )  # these point the other way
    return [(edge.target, _ACTIONS[edge.predicate], edge.source) for edge in versions] + [
        (edge.source, _ACTIONS[edge.predicate], edge.target) for edge in disputes
    ]


def _first(session: Session, bucket: Bucket, seq: int) -> tuple[object, ...] | None:
    rows = session.rows(f"SELECT at, actor, reason FROM audit WHERE {_ONE} AND entry = 0", [bucket.id, seq])
    return tuple(rows[0]) if rows else None
