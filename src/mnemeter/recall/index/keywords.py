"""BM25 over what the caller may see. Hidden records take no part, not even in the statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.recall.index.bucket import BucketIndex

Array = NDArray[Any]
_SATURATION, _LENGTH_PENALTY = 1.2, 0.5


def saturated(counts: Array, relative_length: Array | float = 1.0) -> Array:
    """BM25's weight of a term's count, from 0 to 1."""
    weight: Array = counts / (
        counts + _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length)
    )
    return weight


class Keywords:
    def __init__(self, index: BucketIndex, terms: Sequence[int], allowed: Array | None, total: int) -> None:
        """`allowed` marks the `total` passages that may be seen; None means all."""
        self.terms = list(terms)
        self.postings = [index.postings.lookup(term) for term in terms]
        if allowed is not None:
            kept = [allowed[rows] for rows, _ in self.postings]
            self.postings = [
                (rows[k], counts[k]) for (rows, counts), k in zip(self.postings, kept, strict=True)
            ]
        self.frequency = np.array([len(rows) for rows, _ in self.postings], np.float32)
        self.rarity = np.log1p((total - self.frequency + 0.5) / (self.frequency + 0.5))

    def scores(self, lengths: Array, typical_length: float) -> tuple[Array, Array]:
        """The passages that hold any term, and the score of every passage."""
        scores = np.zeros(len(lengths), np.float32)
        for (rows, counts), rarity in zip(self.postings, self.rarity, strict=True):
            scores[rows] += rarity * saturated(counts.astype(np.float32), lengths[rows] / typical_length)
        return np.flatnonzero(scores > 0), scores

    def counts(self, passages: Array) -> Array:
        """How often each term (a row) is in each of these passages (a column)."""
        table = np.zeros((len(self.terms), len(passages)), np.float32)
        for row, (holders, counts) in zip(table, self.postings, strict=True):
            if len(holders):
                places = np.minimum(holders.searchsorted(passages), len(holders) - 1)
                row[:] = counts[places] * (holders[places] == passages)
        return table
