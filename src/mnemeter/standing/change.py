"""Which later statement replaces an earlier one.

It is worked out at each read, among the records that the reader may see. So nothing is stored that
could outlive an erasure, show a hidden record, or be wrong for `as_of`.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.model.columns import Columns
from mnemeter.standing import networks
from mnemeter.standing.networks import Array
from mnemeter.standing.table import Statements

SURE = 0.78
"""The chance from which a statement is called outdated."""
LIKELY = 0.1
"""The chance from which a later statement is only put first."""

_CLOSE = 0.3
_RIVALS = 8
_FOR_CLOSENESS = 10
_CROWDING = 0.7
_UNMISTAKABLE = 0.7
_POOL = 2048


class Link(NamedTuple):
    by: int
    """The later statement's row."""
    chance: float


class Changes:
    def __init__(self, statements: Statements, records: Columns, visible: Array, nearby: Array) -> None:
        """`visible` marks the records that count. Those `nearby`, by `seq`, are compared in any case."""
        self._statements, self._records, self._visible, self._nearby = statements, records, visible, nearby

    @cached_property
    def _pool(self) -> Array:
        """The statements that could replace one. Of very many: the latest, and the latest news before."""
        table = self._statements
        rows = np.flatnonzero(self._visible.take(table.record))
        if len(rows) <= 2 * _POOL:
            return rows
        older = rows[:-_POOL]
        news = older[table.news.take(older)][-_POOL:]
        return np.concatenate([news, rows[-_POOL:], table.of(self._nearby)])

    def links(self, earlier: Array) -> dict[int, Link]:
        """For each of these rows that something may replace, the likeliest to."""
        table = self._statements
        if not len(earlier) or not len(pool := self._pool):
            return {}
        closeness = cosines(table.topic.take(earlier, axis=0), table.topic.take(pool, axis=0))
        first, second = np.divmod(np.flatnonzero(closeness >= _CLOSE), len(pool))
        old, new, close = earlier[first], pool[second], closeness[first, second]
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
        later = (records.at[b] > records.at[a]) | ((records.at[b] == records.at[a]) & (b > a))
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
