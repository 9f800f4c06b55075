"""The signs of every passage's vector, for a quick first scan."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.model.columns import Columns

_BLOCK = 1 << 14  # keeps the scan's temporary arrays in the processor's cache


class Signs:
    """An array for each 64 dimensions. NumPy counts bits along one twice as fast as SimSIMD does by row."""

    def __init__(self, dimensions: int) -> None:
        self._names = [f"word{number}" for number in range(-(-dimensions // 64))]
        self._words = Columns(dict.fromkeys(self._names, "u8"))

    @property
    def nbytes(self) -> int:
        return self._words.nbytes

    def reserve(self, capacity: int) -> None:
        self._words.reserve(capacity)

    def put(self, start: int, vectors: NDArray[Any]) -> None:
        end = start + len(vectors)
        self._words.resize(max(end, self._words.size))
        for name, word in zip(self._names, self._packed(vectors).T, strict=True):
            getattr(self._words, name)[start:end] = word

    def distances(self, vector: NDArray[Any]) -> NDArray[Any]:
        """In how many dimensions each passage's sign differs from this vector's."""
        # With few dimensions only a near opposite overflows a byte, and the stored bytes then reject it.
        distances: NDArray[Any] = np.zeros(self._words.size, np.uint8 if len(self._names) <= 6 else np.uint16)
        columns = [getattr(self._words, name) for name in self._names]
        words = list(zip(columns, self._packed(vector[None])[0], strict=True))
        for start in range(0, len(distances), _BLOCK):
            block = distances[start : start + _BLOCK]
            for column, word in words:
                block += np.bitwise_count(column[start : start + _BLOCK] ^ word)
        return distances

    def _packed(self, vectors: NDArray[Any]) -> NDArray[np.uint64]:
        bits = np.zeros((len(vectors), 64 * len(self._names)), np.bool_)
        np.greater(vectors, 0, out=bits[:, : vectors.shape[1]])
        return np.packbits(bits.ravel()).view(np.uint64).reshape(len(vectors), len(self._names))
