"""Vectors at a byte a dimension."""

from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray


def quantised(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each vector scaled so that its largest value is 127. Only its direction is kept."""
    largest = np.maximum.reduce(abs(vectors), axis=-1, keepdims=True, initial=1e-12)
    scaled: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return scaled


def cosines(queries: NDArray[Any], vectors: NDArray[Any]) -> NDArray[Any]:
    """Between quantised vectors: a row for each query. Two of all zeros count as identical."""
    if not len(vectors):
        return np.zeros((len(queries), 0), np.float32)
    distances = np.asarray(simsimd.cdist(queries, vectors, "cosine", out_dtype="float32"))
    similarity: NDArray[Any] = 1 - distances.reshape(len(queries), len(vectors))
    return similarity
