"""The signs of many vectors, for a quick first scan.

They are kept by dimension, 64 vectors to a word. So a scan reads only the dimensions that matter most
to its query, and each array operation works on 64 vectors at a time.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
_BLOCK_BYTES = 1 << 21  # keeps the scan's temporary arrays in the processor's cache
_BYTES_PUT = 256


class Signs:
    def __init__(self, dimensions: int) -> None:
        self._bytes = np.zeros((dimensions, 0), np.uint8)
        self.size = 0

    @property
    def nbytes(self) -> int:
        return self._bytes.nbytes

    def put(self, vectors: NDArray[np.int8], start: int, end: int) -> None:
        """Take the signs of these rows of all the vectors."""
        if start == end:
            return
        if end > 8 * (old := self._bytes).shape[1]:
            self._bytes = np.zeros((len(old), (end + end // 16) // 64 * 8 + 8), np.uint8)
            self._bytes[:, : old.shape[1]] = old
        self.size, last = max(self.size, end), -(-end // 8)
        for first in range(start // 8, last, _BYTES_PUT):
            self._put_bytes(vectors, first, min(first + _BYTES_PUT, last))

    def _put_bytes(self, vectors: NDArray[np.int8], first: int, last: int) -> None:
        negative = np.zeros((8 * (last - first), vectors.shape[1]), np.bool_)
        np.less(own := vectors[8 * first : 8 * last], 0, out=negative[: len(own)])
        eights = negative.view(np.uint8).reshape(last - first, 8, vectors.shape[1])
        # Many times as quick as `packbits` down the columns.
        self._bytes[:, first:last] = np.einsum("rbd,b->rd", eights, 1 << np.arange(8, dtype=np.uint8)).T

    def closest(self, query: NDArray[Any], allowed: NDArray[np.bool_] | None, count: int) -> NDArray[Any]:
        """In order, the `count` allowed rows that share most signs with the query's largest values."""
        used = _dimensions_used(len(query))
        largest = np.resize(abs(query).argsort(kind="stable")[::-1], used)
        largest, positive = largest[(query[largest] <= 0).argsort()], np.count_nonzero(query[largest] > 0)
        planes, width = self._bytes.view(np.uint64), -(-self.size // 64)
        agreeing = np.empty((used.bit_length(), width), np.uint64)
        for start in range(0, width, step := _BLOCK_BYTES // 8 // used):
            block = planes[largest, start : min(start + step, width)]
            np.invert(block[:positive], out=block[:positive])
            agreeing[:, start : start + step] = _sums(block)
        level = np.zeros(width, np.uint64)
        packed = np.packbits(np.ones(self.size, np.bool_) if allowed is None else allowed, bitorder="little")
        level.view(np.uint8)[: len(packed)] = packed
        return _highest(agreeing, level, count)


def _dimensions_used(dimensions: int) -> int:
    """One less than a power of two. The largest sixth of a query tells nearly as much as all its signs."""
    return (1 << max(6, (dimensions // 8).bit_length())) - 1


def _sums(bits: Words) -> list[Words]:
    """Down each column of bits, as binary digits, lowest first. Each round adds one half to the other."""
    half = (len(bits) + 1) // 2
    digits, spare = [bits[:half]], bits[half:]
    while half := half // 2:
        carry, spare = spare[:half], spare[half:]
        for place, digit in enumerate(digits):
            one, other = digit[:half], digit[half:]
            differ = one ^ other
            one &= other
            digits[place] = np.bitwise_xor(differ, carry, out=other)
            differ &= carry
            one |= differ
            carry = one
        digits.append(carry)
    return [digit[0] for digit in digits]


def _highest(digits: Words, level: Words, count: int) -> NDArray[Any]:
    """Of the rows marked in `level`, those with the highest sums. Of equal ones, the last."""
    above = np.zeros_like(level)
    for digit in digits[::-1]:
        higher = level & digit
        if (found := int(np.bitwise_count(higher).sum())) >= count:
            level = higher
        else:
            above |= higher
            level ^= higher
            count -= found
    rows = np.concatenate([_rows(above), _rows(level)[-count:]])
    rows.sort()
    return rows


def _rows(marks: Words) -> NDArray[Any]:
    (words,) = marks.nonzero()
    (bits,) = np.unpackbits(marks[words].view(np.uint8), bitorder="little").view(np.bool_).nonzero()
    rows: NDArray[Any] = words[bits >> 6] << 6 | bits & 63
    return rows
