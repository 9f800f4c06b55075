"""Finding entities by name, and turning stored edges into results."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mnemeter.model.filters import Filters
from mnemeter.model.results import Edge
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session, all_of
from mnemeter.store.trail import EdgeRow


def folded(name: str) -> str:
    """Names are equal whatever their letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def names_of(text: str, payload: Mapping[str, Any]) -> list[str]:
    """An entity's folded name, then its aliases."""
    aliases = (alias.get("value", "") for alias in payload.get("aliases", ()))
    return [folded(name) for name in (payload.get("canonical_name") or text, *aliases)]


def entity_names(
    session: Session, bucket: Bucket, views: Sequence[View], now: int
) -> Iterator[tuple[int, list[str]]]:
    """The `seq` and names of each current entity that the views see."""
    current = records.matching(session, bucket, Filters(types=("entity",)), now)
    where, parameters = all_of([("bucket = ?", [bucket.id]), records.visible_to(views), *current])
    for seq, text, payload in session.rows(
        f"SELECT seq, text, payload FROM records WHERE {where}", parameters
    ):
        yield seq, names_of(text, json.loads(payload or "{}"))


def edges_around(session: Session, bucket: Bucket, seqs: Sequence[int]) -> list[EdgeRow]:
    """Edges that leave these records, then those that only arrive."""
    ends = ("source", "target")
    return list(dict.fromkeys(edge for end in ends for edge in trail.edges_at(session, bucket, end, seqs)))


def reweigh(session: Session, bucket: Bucket, edge: EdgeRow) -> None:
    session.run(
        "UPDATE edges SET weight = ? WHERE bucket = ? AND source = ? AND predicate = ? AND target = ?",
        [edge.weight, bucket.id, edge.source, edge.predicate, edge.target],
    )


def to_edge(edge: EdgeRow, ids: Mapping[int, str]) -> Edge:
    return Edge(
        source=ids[edge.source],
        predicate=edge.predicate,
        target=ids[edge.target],
        weight=edge.weight,
        created_at=from_micros(edge.created_at),
    )
