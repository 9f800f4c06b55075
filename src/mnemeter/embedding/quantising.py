"""Vectors at a byte a dimension."""

import numpy as np
from numpy.typing import NDArray


def quantised(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each vector scaled so that its largest value is 127. Only its direction is kept."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-12)
    scaled: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return scaled
