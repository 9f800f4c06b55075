"""Remembering what a word maps to, within a number of bytes."""

from collections.abc import Callable
from sys import getsizeof

_MOST_BYTES = 8 * 1024 * 1024
_ENTRY_BYTES = 80  # its place in the table, and its number
_LONGEST_WORD = 64  # longer ones seldom come twice


class _Cache(dict[str, int]):
    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute = compute
        self._bytes = 0

    def __missing__(self, word: str) -> int:
        number = self._compute(word)
        if len(word) <= _LONGEST_WORD:
            self._bytes += getsizeof(word) + _ENTRY_BYTES
            if self._bytes > _MOST_BYTES:
                self._bytes = 0
                self.clear()
            self[word] = number
        return number


def word_cache(compute: Callable[[str], int]) -> Callable[[str], int]:
    """A decorator. The cache starts afresh when it is full, and takes no lock, so a fork cannot hang it."""
    return _Cache(compute).__getitem__
