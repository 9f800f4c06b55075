"""An inverted index as sorted 64-bit keys: term, then passage, then count."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
_COUNT_BITS = 4
_MOST_COUNT = (1 << _COUNT_BITS) - 1
_TAIL_KEYS = 1 << 15


def posting_keys(terms: NDArray[np.uint32], passages: NDArray[np.int64]) -> Keys:
    """One key for each distinct pair of term and passage."""
    pairs = terms.astype(np.uint64) << 32 | passages.astype(np.uint64) << _COUNT_BITS
    distinct, counts = np.unique(pairs, return_counts=True)
    keys: Keys = distinct | np.minimum(counts, _MOST_COUNT).astype(np.uint64)
    return keys


class Postings:
    def __init__(self) -> None:
        self._main: Keys = np.zeros(0, np.uint64)
        # Recent passages wait here, so that a write does not move the whole index.
        self._tail: Keys = np.zeros(0, np.uint64)

    def extend(self, batches: list[Keys]) -> None:
        if len(self._tail) + sum(map(len, batches)) <= _TAIL_KEYS:
            self._tail = np.sort(np.concatenate([self._tail, *batches]), kind="stable")
            return
        merging = len(self._main) > 0  # a stable sort merges a few sorted runs in linear time
        self._main = np.concatenate([self._main, self._tail, *batches])
        self._tail = np.zeros(0, np.uint64)
        batches.clear()
        self._main.sort(kind="stable" if merging else "quicksort")

    def replace(self, passages: list[int], batches: list[Keys]) -> None:
        """Give these passages other keys. The tail is merged in, as it may hold only the latest passages."""
        keys = np.concatenate([self._main, self._tail])
        kept = ~np.isin(keys.astype(np.uint32) >> _COUNT_BITS, passages)
        self._main = np.sort(np.concatenate([keys[kept], *batches]), kind="stable")
        self._tail = np.zeros(0, np.uint64)

    def lookup(self, term: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The passages that hold a term, in order, and how often each does."""
        bounds = np.array([term << 32, term << 32 | 0xFFFFFFFF], np.uint64)
        runs = [keys[slice(*keys.searchsorted(bounds))] for keys in (self._main, self._tail)]
        low = np.concatenate(runs).view(np.int64) & 0xFFFFFFFF
        return low >> _COUNT_BITS, low & _MOST_COUNT

    @property
    def nbytes(self) -> int:
        return self._main.nbytes + self._tail.nbytes
