"""Arrays that grow cheaply at the end: columns of any type, and the sign bits of a first scan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Columns:
    """Equal-length arrays, each read as an attribute. New rows are zeros."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        shaped = {name: np.dtype(dtype) for name, dtype in types.items()}
        self._buffers = {name: np.zeros((0, *dtype.shape), dtype.base) for name, dtype in shaped.items()}
        self._capacity = 0
        self.size = 0
        self.resize(0)

    def __getattr__(self, name: str) -> NDArray[Any]:
        raise AttributeError(name)  # tells the type checker what `resize` sets

    def reserve(self, capacity: int) -> None:
        if capacity <= self._capacity:
            return
        # Pages that are never written cost no memory, so spare room is nearly free.
        self._capacity = capacity + capacity // 4
        for name, old in self._buffers.items():
            self._buffers[name] = np.zeros((self._capacity, *old.shape[1:]), old.dtype)
            self._buffers[name][: self.size] = old[: self.size]

    def resize(self, size: int) -> None:
        self.reserve(size)
        self.size = size
        for name, buffer in self._buffers.items():
            setattr(self, name, buffer[:size])

    @property
    def nbytes(self) -> int:
        return sum(buffer[: self.size].nbytes for buffer in self._buffers.values())


_BLOCK = 1 << 15  # keeps the scan's temporary arrays in the processor's cache


class Signs:
    """An array for each 64 dimensions. NumPy counts bits along one twice as fast as SimSIMD does by row."""

    def __init__(self, dimensions: int) -> None:
        self._names = [f"word{number}" for number in range(-(-dimensions // 64))]
        self._words = Columns(dict.fromkeys(self._names, "u8"))

    @property
    def nbytes(self) -> int:
        return self._words.nbytes

    def put(self, start: int, vectors: NDArray[Any]) -> None:
        end = start + len(vectors)
        self._words.resize(max(end, self._words.size))
        for name, word in zip(self._names, self._packed(vectors).T, strict=True):
            getattr(self._words, name)[start:end] = word

    def distances(self, vector: NDArray[Any]) -> NDArray[np.uint16]:
        """In how many dimensions each passage's sign differs from this vector's."""
        distances = np.zeros(self._words.size, np.uint16)
        words = list(zip(self._names, self._packed(vector[None])[0], strict=True))
        for start in range(0, len(distances), _BLOCK):
            block = slice(start, start + _BLOCK)
            for name, word in words:
                distances[block] += np.bitwise_count(getattr(self._words, name)[block] ^ word)
        return distances

    def _packed(self, vectors: NDArray[Any]) -> NDArray[np.uint64]:
        bits = np.zeros((len(vectors), 64 * len(self._names)), np.bool_)
        bits[:, : vectors.shape[1]] = vectors > 0
        return np.packbits(bits.ravel()).view(np.uint64).reshape(len(vectors), len(self._names))
