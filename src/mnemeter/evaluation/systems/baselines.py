"""Simple systems that a memory engine has to beat. None shares ranking code with ours."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.text.marks import break_mark_runs

if TYPE_CHECKING:
    from mnemeter.embedding import Encoder

_UNDATED = datetime.min.replace(tzinfo=UTC)
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul: no spaces, or particles joined to their words.
_UNSPACED = re.compile(
    "([\u0e01-\u0eff\u0f40-\u0fbc\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
# Accents, and the vowel points that Hebrew and Arabic writers may leave out.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f]")
# \w alone breaks Indic words at every vowel sign. A lone digit tells room 7 from room 8.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff]{2,}|\d")


def _best_first(scores: NDArray[np.float32], k: int) -> list[int]:
    return [int(position) for position in np.argsort(-scores, kind="stable")[:k]]


class Bm25:
    """bm25s with its defaults, English stop words and stemming. Items that share no word are not returned.

    Scripts without spaces are indexed as characters and pairs of characters.
    """

    def __init__(self, *, long_stop_list: bool = False) -> None:
        import bm25s
        import Stemmer
        from bm25s.stopwords import STOPWORDS_EN, STOPWORDS_EN_PLUS

        self._stop_words = frozenset(STOPWORDS_EN_PLUS if long_stop_list else STOPWORDS_EN)
        self._stemmer = Stemmer.Stemmer("english")
        self._index = bm25s.BM25()
        self._ids: list[str] = []

    def add(self, items: Sequence[Item]) -> None:
        documents = [self._words(item.spoken_text) for item in items]
        if any(documents):  # bm25s cannot index an empty vocabulary
            self._index.index(documents, show_progress=False)
            self._ids = [item.id for item in items]

    def search(self, query: str, k: int) -> list[str]:
        words = self._words(query)
        if not words or not self._ids:
            return []
        scores = self._index.get_scores(words)
        return [self._ids[position] for position in _best_first(scores, k) if scores[position] > 0]

    def _words(self, text: str) -> list[str]:
        bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", break_mark_runs(text)).casefold())
        parts = _UNSPACED.split(unicodedata.normalize("NFC", bare))
        spaced = [word for word in _WORD.findall(" ".join(parts[::2])) if word not in self._stop_words]
        words: list[str] = self._stemmer.stemWords(spaced)
        for run in parts[1::2]:
            words += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        return words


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
