"""What replaced what, with no question asked."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model import checks, limits
from mnemeter.model.filters import Filters
from mnemeter.model.record import Record
from mnemeter.model.scope import View
from mnemeter.recall.currency import replacements
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.scene import Scene, in_each_bucket
from mnemeter.standing.change import SURE
from mnemeter.store import records, status, trail
from mnemeter.store.clauses import present

_MOST = 200
"""How many are looked at, of the latest statements, the most important, the marked and the retired."""


class Said(NamedTuple):
    record: Record
    text: str
    """The sentence that matters, or the whole record."""


class Replacement(NamedTuple):
    earlier: Said
    later: Said | None
    how: Literal["inferred", "marked", "revised", "withdrawn"]


def changes(engine: Engine, indexes: IndexCache, view: View, ids: object = None) -> list[Replacement]:
    """Latest first: for these records, or else for the most recent and the most important."""
    named = None if ids is None else [checks.label(id, "id") for id in checks.items(ids, "ids", limits.K)]

    def read(scene: Scene) -> list[Replacement]:
        return list(_in_bucket(scene, named))

    found = chain(*in_each_bucket(engine, indexes, view, Filters(), engine.now(), (), read))
    return sorted(found, key=lambda one: (one.later or one.earlier).record.at, reverse=True)


def _in_bucket(scene: Scene, ids: list[str] | None) -> Iterator[Replacement]:
    session, bucket, table = scene.session, scene.bucket, scene.index.statements
    seen = records.visible_to(scene.views)
    if ids is None:
        rows = np.flatnonzero(scene.visible.take(table.record))[::-1]
        important = rows[np.argsort(255 - table.importance[rows], kind="stable")]
        statements = np.union1d(rows[:_MOST], important[:_MOST])
        retired = records.select(session, bucket, seen, present("retired_at"), latest=True, limit=_MOST)
        seqs = [*table.record[statements].tolist(), *sorted(scene.verdicts)[-_MOST:]]
        seqs += (row.seq for row in retired)
    else:
        seqs = records.select_seqs(session, bucket, seen, session.among("id", ids))
        statements = table.of(np.array([seq for seq in seqs if scene.visible[seq]], np.int64))
    links = replacements(scene, statements)
    inferred = {row: link.by for row, link in links.items() if link.chance >= SURE}
    verdicts = [scene.verdicts[seq] for seq in set(seqs) & scene.verdicts.keys()]
    marked = {one.seq: one.by for one in verdicts if one.outdated and scene.visible[one.seq]}
    edges = trail.edges_at(session, bucket, "target", seqs, trail.REVISIONS)
    later = [*table.record[list(inferred.values())].tolist(), *(edge.source for edge in edges)]
    wanted = {*seqs, *later, *(by for by in marked.values() if by is not None)}
    stored = {row.seq: row for row in records.select(session, bucket, seen, session.among("seq", [*wanted]))}

    def said(seq: int, start: int = 0, end: int | None = None) -> Said:
        return Said(stored[seq].to_record(bucket.name, scene.now), stored[seq].text[start:end].strip())

    def stated(row: int) -> Said:
        return said(int(table.record[row]), table.start[row], table.end[row])

    for row, by in inferred.items():
        yield Replacement(stated(row), stated(by), "inferred")
    for seq, other in marked.items():
        yield Replacement(said(seq), said(other) if other in stored else None, "marked")
    for edge in edges:
        if edge.target in stored:
            yield Replacement(
                said(edge.target), said(edge.source) if edge.source in stored else None, "revised"
            )
    unjudged = [stored[seq] for seq in set(seqs) - scene.verdicts.keys() if seq in stored]
    for seq in status.outdated(session, bucket, scene.views, unjudged, None):
        yield Replacement(said(seq), None, "withdrawn")
