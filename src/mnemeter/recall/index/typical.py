"""What the passages that a reader may be given are like. Hidden ones take no part."""

from __future__ import annotations

import numpy as np

from mnemeter.embedding.vector_encoder import unit_rows
from mnemeter.model.columns import Columns
from mnemeter.standing.networks import Array

_SAMPLE = 256


class Typical:
    def __init__(self, passages: Columns, seen: Array) -> None:
        """`seen` marks the records that may be returned; there is at least one."""
        self.seen = seen.copy()
        self.allowed = None if seen.all() else seen.take(passages.record)
        """Marks the passages of those records; None when that is every passage."""
        rows = None if self.allowed is None else self.allowed.nonzero()[0]
        self.total = passages.size if rows is None else len(rows)
        spread = np.arange(size := min(_SAMPLE, self.total)) * self.total // size
        sample = spread if rows is None else rows[spread]
        self.length = max(1.0, float(passages.length[sample].mean()))
        vectors = passages.vector.take(sample, axis=0).astype(np.float32)
        self.vector = unit_rows(vectors).mean(axis=0)
        """Its product with a unit vector is their mean cosine."""
        negative = (vectors < 0).mean(axis=0)
        self.variety = np.sqrt(negative * (1 - negative) + 1e-3)
        """Of each dimension's sign. In some embedders' largest dimensions, every text has the same."""
