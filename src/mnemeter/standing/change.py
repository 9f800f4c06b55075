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

from mnemeter.embedding.quantising import Measured, cosines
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
        rows = np.flatnonzero(visible.take(table.record))
        self.is_whole = len(rows) <= 2 * _POOL
        if not self.is_whole:  # the latest, and the latest news before them
            cut = (len(rows) - _POOL) // _STEP * _STEP
            rows = np.concatenate([rows[:cut][table.news.take(rows[:cut])][-_POOL:], rows[cut:]])
        self.rows, self.topics = rows, Measured(table.topic.take(rows, axis=0))
        self.links: dict[int, Link | None] = {}
        if (
            before
            and 0 < len(before.links) <= _POOL
            and np.array_equal(before.rows, rows[: len(before.rows)])
        ):
            known, added = list(before.links), self.topics.vectors[len(before.rows) :]
            if len(added) <= _STEP:
                touched: Any = (cosines(table.topic.take(known, axis=0), added) >= _CLOSE).any(axis=1)
                self.links = {row: before.links[row] for row in compress(known, ~touched)}

    @cached_property
    def lasting(self) -> tuple[Array, Measured]:
        """The rows of the profile, most important and then latest first, and their topics."""
        table = self._table
        rows = np.flatnonzero((table.importance > 0) & self.visible.take(table.record))[::-1]
        rows = rows[np.argsort(255 - table.importance[rows], kind="stable")]
        return rows, Measured(table.topic.take(rows, axis=0))


class Changes:
    def __init__(self, statements: Statements, records: Columns, pool: Pool) -> None:
        self._statements, self._records, self.pool = statements, records, pool
        self._nearby = np.zeros(0, np.int64)
        self._known = pool.links

    def include(self, seqs: Array) -> None:
        """From now on, compare these records too, if there are too many to compare them all."""
        if not self.pool.is_whole:
            rows, pooled = self._statements.of(seqs), self.pool.rows
            self._nearby, self._known = rows[pooled.take(pooled.searchsorted(rows), mode="clip") != rows], {}

    def links(self, earlier: Sequence[int]) -> dict[int, Link]:
        """For each of these rows that something may replace, the likeliest to."""
        if unknown := [row for row in earlier if row not in self._known]:
            self._known.update(dict.fromkeys(unknown) | self._found(np.array(unknown)))
        return {row: link for row in earlier if (link := self._known[row])}

    def _found(self, earlier: Array) -> dict[int, Link]:
        table, pool = self._statements, self.pool.rows
        topics = table.topic.take(earlier, axis=0)
        closeness = self.pool.topics.cosines(topics)
        if len(self._nearby):
            pool = np.concatenate([pool, self._nearby])
            closeness = np.concatenate([closeness, cosines(table.topic.take(self._nearby, axis=0), topics)])
        second, first = np.divmod(np.flatnonzero(closeness >= _CLOSE), len(earlier))
        old, new, close = earlier[first], pool[second], closeness[second, first]
        kept = np.flatnonzero(self._may_replace(old, new))
        kept = kept[np.lexsort((-close[kept], first[kept]))]
        crowd = np.bincount(first[kept], minlength=len(earlier))
        kept = kept[np.arange(len(kept)) - first[kept].searchsorted(first[kept]) < _RIVALS]
        if not len(kept):
            return {}
        old, new = old[kept], new[kept]
        codes = (table.code[rows] / np.float32(127) for rows in (old, new))
        odds = networks.replaces(next(codes), next(codes), close[kept], (table.terms[old], table.terms[new]))
        # The more there are to choose from, the likelier it is that one looks right by chance.
        chances = networks.sigmoid(
            odds - _CROWDING * np.log(crowd[first[kept]]) * (close[kept] < _UNMISTAKABLE)
        )

        likely = np.flatnonzero(chances >= LIKELY)
        best_last = likely[
            np.lexsort(((odds + _FOR_CLOSENESS * close[kept])[likely], chances[likely] >= SURE))
        ]
        return {int(old[pair]): Link(int(new[pair]), float(chances[pair])) for pair in best_last.tolist()}

    def are_close(self, one: int, other: int) -> bool:
        topic = self._statements.topic
        return bool(cosines(topic[one : one + 1], topic[other : other + 1])[0, 0] >= _CLOSE)

    def _may_replace(self, old: Array, new: Array) -> Array:
        table, records = self._statements, self._records
        a, b = table.record[old], table.record[new]
        # Notes saved together, such as the rules of one file, are meant to hold together.
        in_turn = (b > a) & ((records.role[b] > 0) | table.news[new])
        later = (records.at[b] > records.at[a]) | ((records.at[b] == records.at[a]) & in_turn)
        # Anyone may bring news of the office, but not of what another person calls "my".
        same_person = _alike(records.speaker, a, b) | ~(table.personal[old] | table.personal[new])
        # Two keys are two attributes, on the caller's word.
        allowed: Array = (
            ~(records.keyed[a] & records.keyed[b]) & later & same_person & _alike(records.project, a, b)
        )
        return allowed


def _alike(codes: Array, a: Array, b: Array) -> Array:
    """The same, or one of them has none."""
    first, second = codes[a], codes[b]
    alike: Array = (first == second) | (first == 0) | (second == 0)
    return alike
