"""The profile: what lasts about a user and their project, in their own sentences."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.filters import Filters
from mnemeter.model.record import MEMORY_TYPES, Hit
from mnemeter.model.scope import View
from mnemeter.model.times import NEVER
from mnemeter.recall.currency import replacements
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import best
from mnemeter.recall.scene import Scene, in_each_bucket
from mnemeter.standing.change import SURE
from mnemeter.standing.networks import KINDS
from mnemeter.store.passages import predate_statements
from mnemeter.store.rows import Row

SHARED_TYPES = tuple(name for name in MEMORY_TYPES if name != "working")
"""A working state belongs to its thread alone."""

NEEDS_REINDEX = "The profile and change leave out what an earlier release stored; run `mnemeter reindex`."

_PINNED = 0.85
_MOST_BATCHES = 8
_SCANNED = 1000


class Fact(NamedTuple):
    row: Row
    text: str
    kind: str
    importance: float
    closeness: float = 0.0
    """To the request, if there is one."""


def profile(engine: Engine, indexes: IndexCache, view: View, *, limit: object) -> list[Hit]:
    most = checks.count(limit, "limit")

    def read(scene: Scene) -> list[tuple[Fact, Scene]]:
        if predate_statements(scene.session, scene.settings.generation, scene.bucket):
            logging.getLogger("mnemeter").warning(NEEDS_REINDEX)
        pins = scene.rows(pinned(scene)[-most:].tolist()).values()
        whole = [Fact(row, row.text, "pinned", _PINNED) for row in pins if not _marked_outdated(scene, row)]
        stated = [fact for fact in facts(scene, most + len(whole)) if not fact.row.pinned]
        return [(fact, scene) for fact in (*stated, *whole)]

    now = engine.now()
    found = chain(*in_each_bucket(engine, indexes, view, Filters(types=SHARED_TYPES), now, (), read))
    distinct: dict[str, Hit] = {}
    for fact, scene in sorted(found, key=lambda pair: _by_importance(pair[0])):
        if len(distinct) < most and (identity := folded(fact.text)) not in distinct:
            distinct[identity] = Hit(
                id=fact.row.id,
                text=fact.text,
                score=round(fact.importance, 3),
                record=fact.row.to_record(scene.bucket.name, now),
                signals={fact.kind: 1.0},
                contested=fact.row.status == "contested",
            )
    return list(distinct.values())


def pinned(scene: Scene) -> Array:
    # The index gives a pinned record an endless half-life, which saves a scan of the table.
    return np.flatnonzero((scene.index.records.half_life >= np.float32(NEVER)) & scene.seen)


def facts(scene: Scene, most: int, topic: Array | None = None) -> list[Fact]:
    """The `most` that matter most and, given a request's topic, half as many that are closest to it."""
    # An outdated statement in the prompt still passes its place on, so what is only visible counts here.
    orders = [scene.changes.pool.by_importance]
    if topic is not None and len(orders[0]):
        orders.append(_closest(scene, topic, most // 2))
    found: dict[str, Fact] = {}
    done: set[int] = set()
    for order in orders:
        enough = len(found) + most
        for batch in range(min(_MOST_BATCHES, -(-len(order) // most))):
            fresh = [row for row in order[batch * most : (batch + 1) * most].tolist() if row not in done]
            done.update(fresh)
            for fact in _current(scene, fresh, topic):
                found.setdefault(folded(fact.text), fact)
            if len(found) >= enough or order is not orders[0]:
                break
    return sorted(found.values(), key=_by_importance)


def _closest(scene: Scene, topic: Array, most: int) -> Array:
    table, lasting = scene.index.statements, scene.changes.pool.lasting
    if len(scene.changes.pool.by_importance) > 4 * _SCANNED:
        rows = table.signs.closest(topic[0], lasting, _SCANNED)
    else:
        rows = lasting.nonzero()[0]
    return best(rows, cosines(topic, table.topic.take(rows, axis=0))[0], most)


def _current(scene: Scene, statements: Sequence[int], topic: Array | None) -> Iterable[Fact]:
    """Each statement or, where one is replaced, its replacement in its place."""
    if not statements:
        return
    table, asked = scene.index.statements, np.array(statements)
    links = replacements(scene, asked)
    latest = np.array(
        [link.by if (link := links.get(row)) and link.chance >= SURE else row for row in statements]
    )
    seqs = [seq for seq in set(table.record[latest].tolist()) if scene.seen[seq]]
    stored, withdrawn = scene.rows(seqs), scene.withdrawn(seqs)
    closeness = np.zeros(len(asked))
    if topic is not None:
        closeness = np.maximum(*(cosines(topic, table.topic[rows])[0] for rows in (asked, latest)))
    for first, last, close in zip(statements, latest.tolist(), closeness.tolist(), strict=True):
        row = stored.get(int(table.record[last]))
        if row and row.seq not in withdrawn and not _marked_outdated(scene, row):
            text = row.text[table.start[last] : table.end[last]].strip()
            yield Fact(row, text, KINDS[table.kind[first]], int(table.importance[first]) / 255, close)


def _marked_outdated(scene: Scene, row: Row) -> bool:
    return row.seq in scene.verdicts and scene.verdicts[row.seq].outdated


def _by_importance(fact: Fact) -> tuple[float, int, int]:
    return -round(fact.importance, 2), -fact.row.at, -fact.row.seq


def folded(text: str) -> str:
    """The same for texts that differ only in case and spacing."""
    return " ".join(text.split()).casefold()
