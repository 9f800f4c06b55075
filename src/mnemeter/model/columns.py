"""Arrays that grow cheaply at the end."""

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
