"""Vectors at a byte a dimension."""

from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray


def quantised(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each vector scaled so that its largest value is 127. Only its direction is kept."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-12)
    scaled: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return scaled


def cosines(queries: NDArray[Any], vectors: NDArray[Any]) -> NDArray[Any]:
    """Between quantised vectors: a row for each query."""
    if not len(vectors):
        return np.zeros((len(queries), 0), np.float32)
    distances = np.asarray(simsimd.cdist(queries, vectors, "cosine", out_dtype="float32"))
    # SimSIMD calls two zero vectors identical.
    similarity: NDArray[Any] = (1 - distances.reshape(len(queries), len(vectors))) * queries.any(
        axis=1, keepdims=True
    )
    return similarity


class Measured:
    """Quantised vectors with their lengths, which makes many cosines with them three times as quick."""

    def __init__(self, vectors: NDArray[np.int8]) -> None:
        self.vectors, self._scales = vectors, _scales(vectors)

    def cosines(self, queries: NDArray[np.int8]) -> NDArray[Any]:
        """A column for each query."""
        if not len(self.vectors):
            return np.zeros((0, len(queries)), np.float32)
        dots = np.asarray(simsimd.cdist(self.vectors, queries, "dot", out_dtype="float32"))
        scaled: NDArray[Any] = dots.reshape(-1, len(queries)) * self._scales[:, None] * _scales(queries)
        return scaled


def _scales(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    squares = (
        np.asarray(simsimd.dot(vectors, vectors), np.float32).reshape(-1) if len(vectors) else np.zeros(0)
    )
    return (1 / np.sqrt(np.maximum(squares, 1))).astype(np.float32)
