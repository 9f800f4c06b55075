"""Arrays that grow cheaply at the end."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Columns:
    """Equal-length arrays, each read as an attribute. New rows are zeros."""

    def __init__(self, types: Mapping[str, DTypeLike], spare: float = 0.25) -> None:
        shaped = {name: np.dtype(dtype) for name, dtype in types.items()}
        self._buffers = {name: np.zeros((0, *dtype.shape), dtype.base) for name, dtype in shaped.items()}
        self._capacity, self._spare = 0, spare
        self.size = 0
        self.resize(0)

    def __getattr__(self, name: str) -> NDArray[Any]:
        raise AttributeError(name)  # tells the type checker what `resize` sets

    def reserve(self, capacity: int) -> None:
        if capacity <= self._capacity:
            return
        rows = self._capacity = int(capacity * (1 + self._spare)) // 8 * 8 + 8  # keeps every column aligned
        sizes = [rows * old.itemsize * prod(old.shape[1:]) for old in self._buffers.values()]
        # One block, which the system can give in large pages: filling those is several times as quick.
        parts = np.split(np.zeros(sum(sizes), np.uint8), list(accumulate(sizes[:-1])))
        for (name, old), part in zip(self._buffers.items(), parts, strict=True):
            self._buffers[name] = part.view(old.dtype).reshape(rows, *old.shape[1:])
            self._buffers[name][: self.size] = old[: self.size]

    def resize(self, size: int) -> None:
        self.reserve(size)
        self.size = size
        for name, buffer in self._buffers.items():
            setattr(self, name, buffer[:size])

    @property
    def nbytes(self) -> int:
        return sum(buffer[: self.size].nbytes for buffer in self._buffers.values())
