"""Which later statement replaces an earlier one.

It is worked out at each read, among the records that the reader may see. So nothing is stored that
could outlive an erasure, show a hidden record, or be wrong for `as_of`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.embedding.vector_encoder import unit_rows
from mnemeter.model.columns import Columns
from mnemeter.standing import networks
from mnemeter.standing.networks import Array
from mnemeter.standing.table import Statements

SURE = 0.68
"""The chance from which a statement is called outdated."""
LIKELY = 0.1
"""The chance from which a later statement is only put first."""

_CLOSE = 0.3
_RIVALS = 8
_FOR_CLOSENESS = 10
_CROWDING = 0.7
_UNMISTAKABLE = 0.7
_POOL = 2048
_STEP = 256
_ON_TOPIC = 192
_BLOCK = 32


class Link(NamedTuple):
    by: int
    """The later statement's row."""
    chance: float


class Pool:
    """The statements that could replace one, for a reader who sees the `visible` records.

    It is kept between reads, with the links found so far.
    """

    def __init__(self, table: Statements, visible: Array, before: Pool | None) -> None:
        self.visible, self._table = visible, table
        rows = visible.take(table.record).nonzero()[0]
        self.is_whole = len(rows) <= 2 * _POOL
        if not self.is_whole:  # the latest, and the latest news before them
            cut = (len(rows) - _POOL) // _STEP * _STEP
            rows = np.concatenate([rows[:cut][table.news.take(rows[:cut])][-_POOL:], rows[cut:]])
        self.rows, self.topics = rows, table.topic.take(rows, axis=0)
        self.links: dict[int, Link | None] = {}
        if (
            before
            and 0 < len(before.links) <= _POOL
            and np.array_equal(before.rows, rows[: len(before.rows)])
        ):
            known, added = list(before.links), self.topics[len(before.rows) :]
            if len(added) <= _STEP:
                touched: Any = (cosines(table.topic.take(known, axis=0), added) >= _CLOSE - 1e-3).any(axis=1)
                self.links = {row: before.links[row] for row in compress(known, ~touched)}

    @cached_property
    def blocks(self) -> Array:
        return _in_blocks(self.topics)

    @cached_property
    def lasting(self) -> Array:
        """Marks the statements of the profile."""
        marked: Array = (self._table.importance > 0) & self.visible.take(self._table.record)
        return marked

    @cached_property
    def by_importance(self) -> Array:
        """Their rows, most important and then latest first."""
        rows = self.lasting.nonzero()[0][::-1]
        ordered: Array = rows[(255 - self._table.importance[rows]).argsort(kind="stable")]
        return ordered


def _in_blocks(topics: Array) -> Array:
    """As unit vectors, in blocks so small that BLAS starts no threads, which on a busy machine are slow."""
    blocks = np.zeros((-(-len(topics) // _BLOCK), _BLOCK, topics.shape[1]), np.float32)
    blocks.reshape(-1, topics.shape[1])[: len(topics)] = unit_rows(topics.astype(np.float32))
    return blocks


class Changes:
    def __init__(
        self, statements: Statements, records: Columns, pool: Pool, rivals: Array | None = None
    ) -> None:
        """`rivals` are compared in place of the pool's statements."""
        self._statements, self._records, self.pool, self._rivals = statements, records, pool, rivals
        self._known = pool.links if rivals is None else {}

    def around(self, seqs: Array, topic: Array | None) -> Changes:
        """Where there are too many to compare them all: among these records, and the pool's on this topic."""
        if self.pool.is_whole:
            return self
        pooled = self.pool.rows
        if topic is not None:
            pooled = pooled[
                cosines(topic, self.pool.topics)[0].argpartition(-min(_ON_TOPIC, len(pooled)))[-_ON_TOPIC:]
            ]
        return Changes(
            self._statements, self._records, self.pool, np.union1d(pooled, self._statements.of(seqs))
        )

    def links(self, earlier: Sequence[int]) -> dict[int, Link]:
        """For each of these rows that something may replace, the likeliest to."""
        if unknown := [row for row in earlier if row not in self._known]:
            self._known.update(dict.fromkeys(unknown) | self._found(np.array(unknown)))
        return {row: link for row in earlier if (link := self._known[row])}

    def _found(self, earlier: Array) -> dict[int, Link]:
        table, topics = self._statements, self._statements.topic.take(earlier, axis=0)
        if (rivals := self._rivals) is None:
            rivals = self.pool.rows
            closeness = (self.pool.blocks @ unit_rows(topics.astype(np.float32)).T.copy()).ravel()
        else:
            closeness = cosines(table.topic.take(rivals, axis=0), topics).ravel()
        (pairs,) = (closeness >= _CLOSE).nonzero()
        first, new = pairs % len(earlier), rivals[pairs // len(earlier)]
        (kept,) = self._may_replace(earlier[first], new).nonzero()
        if not len(kept):
            return {}
        close = closeness[pairs[kept]].round(4)  # or the last bits would depend on what else was asked
        order = (2.0 * first[kept] - close).argsort(kind="stable")
        first = first[kept := kept[order]]
        crowd = np.bincount(first)[first]
        closest = np.arange(len(first)) - first.searchsorted(first) < _RIVALS
        old, new, close = earlier[first[closest]], new[kept[closest]], close[order[closest]]
        both = np.array([old, new])
        codes, terms = table.code.take(both, axis=0) / np.float32(127), table.terms.take(both, axis=0)
        odds = networks.replaces(codes[0], codes[1], close, (terms[0], terms[1]))
        # The more there are to choose from, the likelier it is that one looks right by chance.
        chances = networks.sigmoid(odds - _CROWDING * np.log(crowd[closest]) * (close < _UNMISTAKABLE))

        (likely,) = (chances >= LIKELY).nonzero()
        best_last = likely[np.lexsort(((odds + _FOR_CLOSENESS * close)[likely], chances[likely] >= SURE))]
        found = zip(*(part[best_last].tolist() for part in (old, new, chances)), strict=True)
        return {row: Link(by, chance) for row, by, chance in found}

    def are_close(self, one: int, other: int) -> bool:
        topic = self._statements.topic
        return bool(cosines(topic[one : one + 1], topic[other : other + 1])[0, 0] >= _CLOSE)

    def _may_replace(self, old: Array, new: Array) -> Array:
        table, records = self._statements, self._records
        owners = table.record.take(both := np.array([old, new]))
        (a, b), (then, now) = owners, records.at.take(owners)
        # Notes saved together, such as the rules of one file, are meant to hold together.
        in_turn = (b > a) & ((records.role[b] > 0) | table.news[new])
        # Anyone may bring news of the office, but not of what another person calls "my".
        same_person = _alike(*records.speaker.take(owners)) | ~np.logical_or(*table.personal.take(both))
        # Two keys are two attributes, on the caller's word.
        same_attribute = ~np.logical_and(*records.keyed.take(owners)) & _alike(*records.project.take(owners))
        allowed: Array = (now + in_turn > then) & same_person & same_attribute
        return allowed


def _alike(first: Array, second: Array) -> Array:
    """The same, or one of them has none."""
    alike: Array = (first == second) | (np.minimum(first, second) == 0)
    return alike
