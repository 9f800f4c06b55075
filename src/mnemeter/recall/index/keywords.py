"""BM25 over what the caller may see. Hidden records take no part, not even in the statistics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.nearest import run_starts
from mnemeter.recall.index.postings import counts_in, unpacked

Array = NDArray[Any]
_SATURATION, _LENGTH_PENALTY = 1.2, 0.5
_FIXED, _BY_LENGTH = _SATURATION * (1 - _LENGTH_PENALTY), _SATURATION * _LENGTH_PENALTY


def saturated(counts: Array, relative_length: Array | float = 1.0) -> Array:
    """BM25's weight of a term's count, from 0 to 1."""
    weight: Array = counts / (counts + (_FIXED + _BY_LENGTH * relative_length))
    return weight


class Keywords:
    def __init__(self, index: BucketIndex, terms: Sequence[int], allowed: Array | None, total: int) -> None:
        """`allowed` marks the `total` passages that may be seen; None means all."""
        self.terms, self._lengths = list(terms), index.passages.length
        self.postings = [index.postings.lookup(term) for term in terms]
        if allowed is not None:
            self.postings = [keys[allowed[unpacked(keys)[0]]] for keys in self.postings]
        self.rarity = np.array(
            [math.log1p((total - len(keys) + 0.5) / (len(keys) + 0.5)) for keys in self.postings], np.float32
        )

    def counts(self, passages: Array) -> Array:
        """How often each term (a row) is in each of these passages (a column)."""
        return counts_in(self.terms, self.postings, passages)

    def scores(self, passages: Array, typical_length: float) -> Array:
        scores: Array = self.rarity.dot(
            saturated(self.counts(passages), self._lengths[passages] / typical_length)
        )
        return scores

    def matches(self, typical_length: float, most: int) -> tuple[Array, Array]:
        """The passages that hold any of the rarest terms, in order, with their scores for those terms.

        Terms are read until there are about `most` matches. Commoner ones take longer and tell less.
        """
        places, sizes = [], [0]
        for place in sorted(range(len(self.terms)), key=lambda place: len(self.postings[place])):
            if sum(sizes) > most // 16 and sum(sizes) + len(self.postings[place]) > most:
                break
            places.append(place)
            sizes.append(len(self.postings[place]))
        if not sum(sizes):
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        rows, counts = unpacked(np.concatenate([self.postings[place] for place in places]))
        weights = saturated(counts.astype(np.float32), self._lengths[rows] / typical_length)
        weights *= self.rarity[places].repeat(sizes[1:])
        order = rows.argsort(kind="stable")  # which merges the sorted runs
        starts = run_starts(rows := rows[order])
        return rows[starts], np.add.reduceat(weights[order], starts)
