"""A set of records with their passages, neighbours and sessions, for computing over all at once."""

from __future__ import annotations

import numpy as np

from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import run_starts

Signals = dict[str, Array]


def relative(values: Array) -> Array:
    """As shares of the best."""
    scaled: Array = values / max(float(values[values.argmax()]), 1e-6)
    return scaled


class Pool:
    """Values are arrays whose last axis runs over `seqs`, or over `passages`."""

    def __init__(self, index: BucketIndex, seqs: Array) -> None:
        records = index.records
        self.seqs = seqs
        self.size = len(seqs)
        counts, first = records.passages[seqs], records.first_passage[seqs]
        self.starts = counts.cumsum() - counts
        self.owners = np.arange(self.size).repeat(counts)
        self.passages = (first - self.starts).repeat(counts) + np.arange(len(self.owners))
        beside = np.array([records.previous[seqs], records.next[seqs]], np.int64)
        places = seqs.searchsorted(beside)
        self._present = seqs.take(places, mode="clip") == beside
        self.beside = np.where(self._present, places, np.arange(self.size))
        """The places of the messages before, then of those after. Where the pool has none, its own."""
        sessions = records.session[seqs]
        self._by_session = sessions.argsort(kind="stable")
        ordered = sessions[self._by_session]
        self._session_starts = run_starts(ordered)
        self._session = ordered[self._session_starts].searchsorted(sessions)

    def per_record(self, values: Array, combine: np.ufunc = np.maximum) -> Array:
        if len(self.owners) == self.size:
            return values
        combined: Array = combine.reduceat(values, self.starts, axis=-1)
        return combined

    def per_session(self, values: Array) -> Array:
        """The best value of each record's session."""
        combined: Array = np.maximum.reduceat(
            values.take(self._by_session, axis=-1), self._session_starts, axis=-1
        )
        return combined.take(self._session, axis=-1)

    def around(self, values: Array) -> Array:
        """The previous message's value, and the next one's; 0 where there is none in the pool."""
        shifted: Array = values.take(self.beside) * self._present
        return shifted

    def widened(self, values: Array) -> tuple[Array, Array]:
        """The best of each with the message before, and with those on both sides."""
        pair = np.maximum(values, values.take(self.beside[0], axis=-1))
        return pair, np.maximum(pair, values.take(self.beside[1], axis=-1))
