"""Simple systems that a memory engine has to beat. None shares ranking code with ours."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.evaluation.data import Item

if TYPE_CHECKING:
    from mnemeter.embedding import Encoder

_UNDATED = datetime.min.replace(tzinfo=UTC)


def _best_first(scores: NDArray[np.float32], k: int) -> list[int]:
    return [int(position) for position in np.argsort(-scores, kind="stable")[:k]]


class Bm25:
    """bm25s with its defaults, English stop words and stemming. Items that share no word are not returned."""

    def __init__(self) -> None:
        import bm25s
        import Stemmer

        self._tokenize = bm25s.tokenize
        self._stemmer = Stemmer.Stemmer("english")
        self._index = bm25s.BM25()
        self._ids: list[str] = []

    def add(self, items: Sequence[Item]) -> None:
        documents = self._words([item.spoken_text for item in items])
        if any(documents):  # bm25s cannot index an empty vocabulary
            self._index.index(documents, show_progress=False)
            self._ids = [item.id for item in items]

    def search(self, query: str, k: int) -> list[str]:
        (words,) = self._words([query])
        if not words or not self._ids:
            return []
        scores = self._index.get_scores(words)
        return [self._ids[position] for position in _best_first(scores, k) if scores[position] > 0]

    def _words(self, texts: list[str]) -> Any:
        return self._tokenize(
            texts, stopwords="en", stemmer=self._stemmer, return_ids=False, show_progress=False
        )


class Vector:
    """Exact cosine over one vector an item."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._ids: list[str] = []
        self._vectors: NDArray[np.float32] = np.empty(0, np.float32)

    def add(self, items: Sequence[Item]) -> None:
        self._ids = [item.id for item in items]
        encoded = self._encoder.encode_passages([item.spoken_text for item in items])
        self._vectors = np.stack([passage.vector for passage in encoded])

    def search(self, query: str, k: int) -> list[str]:
        scores = self._vectors @ self._encoder.encode_query(query).vector
        return [self._ids[position] for position in _best_first(scores, k)]


class Recency:
    """The newest items, whatever the question. Of two with the same time, the one added later is newer."""

    def __init__(self) -> None:
        self._newest_first: list[str] = []

    def add(self, items: Sequence[Item]) -> None:
        oldest_first = sorted(items, key=lambda item: item.at or _UNDATED)
        self._newest_first = [item.id for item in reversed(oldest_first)]

    def search(self, query: str, k: int) -> list[str]:
        return self._newest_first[:k]
