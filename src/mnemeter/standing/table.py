"""A bucket's statements in memory, in the order of their records."""

from __future__ import annotations

import numpy as np

from mnemeter.model.columns import Columns
from mnemeter.model.signs import Signs
from mnemeter.standing.networks import Array
from mnemeter.store.segments import STATEMENT_TYPE

_FIELDS = list(STATEMENT_TYPE.names or ())


class Statements(Columns):
    def __init__(self) -> None:
        super().__init__({name: STATEMENT_TYPE[name] for name in _FIELDS} | {"record": "i4"})
        self._signs = Signs(self.topic.shape[1])

    @property
    def signs(self) -> Signs:
        """Of the topics. Only a large profile needs them."""
        self._signs.put(self.topic, self._signs.size, self.size)
        return self._signs

    def append(self, seqs: Array, stored: Array) -> None:
        first = self.size
        self.resize(first + len(seqs))
        self.record[first:] = seqs
        for name in _FIELDS:
            getattr(self, name)[first:] = stored[name]

    def of(self, seqs: Array) -> Array:
        """The rows of these records' statements."""
        wanted = seqs.astype("i4")
        starts = self.record.searchsorted(wanted)
        counts = self.record.searchsorted(wanted, "right") - starts
        offsets = (starts - counts.cumsum() + counts).repeat(counts)
        rows: Array = offsets + np.arange(len(offsets))
        return rows

    def wipe(self, seq: int) -> None:
        rows = self.of(np.array([seq]))
        self.topic[rows] = self.code[rows] = self.terms[rows] = 0
        self._signs = Signs(self.topic.shape[1])
