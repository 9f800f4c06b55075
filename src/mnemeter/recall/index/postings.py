"""An inverted index as sorted 64-bit keys: term, then passage, then count."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from mmap import ACCESS_COPY, mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
_COUNT_BITS = 4
_MOST_COUNT = (1 << _COUNT_BITS) - 1
_TAIL_KEYS = 1 << 15
_RUNS_JOINED = 8
_SCANS = 40
"""Sorting costs as much as some hundred scans, and a process that answers one query needs only a few."""


class Run(NamedTuple):
    """The terms of consecutive passages."""

    first: int
    lengths: NDArray[Any]
    terms: NDArray[np.uint32]

    def keys(self, only: int | None = None) -> Keys:
        """One key for each distinct pair of term and passage."""
        if only is None:
            terms, passages = self.terms, np.arange(len(self.lengths)).repeat(self.lengths)
        elif len(places := (self.terms == only).nonzero()[0]):
            terms, passages = self.terms[places], self.lengths.cumsum().searchsorted(places, "right")
        else:
            return np.zeros(0, np.uint64)
        pairs = terms.astype(np.uint64) << 32 | (self.first + passages).astype(np.uint64) << _COUNT_BITS
        distinct, counts = np.unique(pairs, return_counts=True)
        keys: Keys = distinct | np.minimum(counts, _MOST_COUNT).astype(np.uint64)
        return keys


def _joined(parts: Sequence[NDArray[np.uint32]]) -> NDArray[np.uint32]:
    """Many go in memory of their own. Freed after sorting, memory from `malloc` would stay in the process."""
    if (size := sum(part.nbytes for part in parts)) < 4 * _TAIL_KEYS:
        return np.concatenate(parts)
    return np.concatenate(parts, out=np.frombuffer(mmap(-1, size, access=ACCESS_COPY), np.uint32))


def unpacked(keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each key's passage, and how often that holds the term."""
    low = keys.view(np.int64) & 0xFFFFFFFF
    return low >> _COUNT_BITS, low & _MOST_COUNT


def counts_in(terms: Sequence[int], postings: Sequence[Keys], passages: NDArray[Any]) -> NDArray[np.float32]:
    """How often each term (a row) is in each of these passages (a column)."""
    wanted = np.array(terms, np.uint64)[:, None] << 32 | passages.astype(np.uint64) << _COUNT_BITS
    found = wanted.copy()
    for row, keys in zip(found, postings, strict=True):
        if len(keys):
            keys.take(keys.searchsorted(row), mode="clip", out=row)
    found ^= wanted
    counts: NDArray[np.float32] = (found * (found <= _MOST_COUNT)).astype(np.float32)
    return counts


class Postings:
    def __init__(self) -> None:
        self._unsorted: list[Run] = []
        self._scans = 0
        self._main: Keys = np.zeros(0, np.uint64)
        # Recent passages wait here, so that a write does not move the whole index.
        self._tail: Keys = np.zeros(0, np.uint64)

    def extend(self, consecutive: Iterable[Run]) -> None:
        runs, unread = [], iter(consecutive)
        while joined := list(islice(unread, _RUNS_JOINED)):
            _, lengths, terms = zip(*joined, strict=True)
            runs.append(Run(joined[0].first, np.concatenate(lengths), _joined(terms)))
        if len(self._tail) + sum(len(run.terms) for run in runs) > _TAIL_KEYS:
            if self.nbytes:
                self._merge(runs)
            else:
                self._unsorted = runs
        elif runs:
            self._tail = np.sort(np.concatenate([self._tail, *map(Run.keys, runs)]), kind="stable")

    def replace(self, runs: list[Run]) -> None:
        """Give these passages, one in each run, other terms."""
        self._merge([])
        self._main = self._main[
            ~np.isin(self._main.astype(np.uint32) >> _COUNT_BITS, [r.first for r in runs])
        ]
        self._merge(runs)

    def lookup(self, term: int) -> Keys:
        """A key for each passage that holds the term, in order. `unpacked` reads them."""
        self._scans += 1
        if self._unsorted and self._scans > _SCANS:
            self._merge([])
        bounds = np.array([term << 32, term << 32 | 0xFFFFFFFF], np.uint64)
        found = [run.keys(term) for run in self._unsorted]
        for keys in filter(len, (self._main, self._tail)):
            first, end = keys.searchsorted(bounds).tolist()
            found.append(keys[first:end])
        return found[0] if len(found) == 1 else np.concatenate(found or [self._main])

    @property
    def nbytes(self) -> int:
        """With the unsorted terms as they will be once sorted."""
        return self._main.nbytes + self._tail.nbytes + sum(2 * run.terms.nbytes for run in self._unsorted)

    def _merge(self, added: list[Run]) -> None:
        runs, self._unsorted = self._unsorted + added, []
        end = len(self._main) + len(self._tail)
        keys = np.empty(end + sum(len(run.terms) for run in runs), np.uint64)
        np.concatenate([self._main, self._tail], out=keys[:end])
        while runs:  # each is freed as its keys are made
            own = runs.pop().keys()
            keys[end : (end := end + len(own))] = own
        # A stable sort merges a few sorted runs in linear time.
        keys[:end].sort(kind="stable" if len(self._main) else "quicksort")
        self._main, self._tail = keys[:end], np.zeros(0, np.uint64)
