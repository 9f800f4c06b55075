"""A set of records with their passages, neighbours and sessions, for computing over all at once."""

from __future__ import annotations

import numpy as np

from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import run_starts

Signals = dict[str, Array]


def relative(values: Array) -> Array:
    """As shares of the best."""
    scaled: Array = values / max(float(values.max()), 1e-6)
    return scaled


class Pool:
    """Values are arrays whose last axis runs over `seqs`, or over `passages`."""

    def __init__(self, index: BucketIndex, seqs: Array) -> None:
        records = index.records
        self.seqs = seqs
        self.size = len(seqs)
        counts = records.passages[seqs]
        self.starts = np.cumsum(counts) - counts
        self.owners = np.repeat(np.arange(self.size), counts)
        self.passages = (records.first_passage[seqs] - self.starts)[self.owners] + np.arange(len(self.owners))
        self.previous = self._places(records.previous[seqs])
        self.next = self._places(records.next[seqs])
        sessions = records.session[seqs]
        self._by_session = np.argsort(sessions, kind="stable")
        ordered = sessions[self._by_session]
        self._session_starts = run_starts(ordered)
        self._session = ordered[self._session_starts].searchsorted(sessions)

    def per_record(self, values: Array, combine: np.ufunc = np.maximum) -> Array:
        if len(self.owners) == self.size:
            return values
        combined: Array = combine.reduceat(values, self.starts, axis=-1)
        return combined

    def per_session(self, values: Array, combine: np.ufunc = np.maximum) -> Array:
        """Each record's session's combined value."""
        combined: Array = combine.reduceat(
            values.take(self._by_session, axis=-1), self._session_starts, axis=-1
        )
        return combined.take(self._session, axis=-1)

    def before(self, values: Array) -> Array:
        """The previous message's value; 0 where there is none in the pool."""
        shifted: Array = values.take(self.previous, axis=-1) * (self.previous >= 0)
        return shifted

    def after(self, values: Array) -> Array:
        shifted: Array = values.take(self.next, axis=-1) * (self.next >= 0)
        return shifted

    def _places(self, wanted: Array) -> Array:
        places = np.minimum(self.seqs.searchsorted(wanted), self.size - 1)
        return np.where(self.seqs[places] == wanted, places, -1)
