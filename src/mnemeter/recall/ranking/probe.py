"""A question set against one bucket: the statistics that candidates and signals share."""

from __future__ import annotations

import re

import numpy as np

from mnemeter.embedding.quantising import quantised
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.keywords import Array, Keywords
from mnemeter.recall.ranking.date_signals import periods
from mnemeter.recall.ranking.question import Question
from mnemeter.text.english import STOP_WORDS
from mnemeter.text.terms import fold, is_unspaced, term, words
from mnemeter.text.word_cache import word_cache

_SAMPLE = 256
_WORD = re.compile(r"[^\W_]+")
_STOP_WORD_WEIGHT = 0.03


class Probe:
    def __init__(self, index: BucketIndex, seen: Array, question: Question) -> None:
        """`seen` marks the records that may be returned; there is at least one."""
        self.index, self.seen, self.question = index, seen, question
        passages = index.passages
        self.allowed = None if seen.all() else seen.take(passages.record)
        """Marks the passages of those records; None when that is every passage."""
        rows = None if self.allowed is None else np.flatnonzero(self.allowed)
        self.total = passages.size if rows is None else len(rows)
        spread = np.arange(min(_SAMPLE, self.total)) * self.total // min(_SAMPLE, self.total)
        self.sample = spread if rows is None else rows[spread]
        """Passages spread evenly over what is allowed, to tell what is typical."""
        self.typical_length = max(1.0, float(passages.length[self.sample].mean()))

        self.speakers, names = self._named_speakers()
        topic = [keyword for keyword in question.keywords if keyword not in names] or question.keywords
        self.keywords = self._lookup(topic)
        self.names = self._lookup(sorted(names))
        self.identifiers = self._lookup(list(question.identifiers))
        self.periods = periods(question, index, seen)
        self.piece_keywords = self._piece_keywords()
        """For each of the question's word pieces, its word's place among `keywords`, or -1."""
        self.piece_weights = self._piece_weights()
        self.vectors = self._vectors()
        """The question's vector and, from token vectors, one that stresses its rare words."""

    def _lookup(self, terms: list[int]) -> Keywords:
        return Keywords(self.index, terms, self.allowed, self.total)

    def _named_speakers(self) -> tuple[list[int], set[int]]:
        """The speakers that the question names, first named first, and the terms that name them."""
        by_word, terms = self.index.speakers_by_word, self.question.terms
        named = [word for word in terms if word in by_word and word not in STOP_WORDS]
        heard = np.full(len(self.index.speakers), self.allowed is None)
        if named and self.allowed is not None:
            heard[self.index.records.speaker[self.seen]] = True
        codes: dict[int, None] = {}
        names = set()
        for word in named:
            for code in by_word[word]:
                if heard[code]:
                    codes[code] = None
                    names.add(terms[word])
        return list(codes), names

    def _piece_keywords(self) -> Array:
        spans, text = self.question.encoded.token_spans, self.question.text
        places = {keyword: place for place, keyword in enumerate(self.keywords.terms)}
        self._owners: list[int] = []
        """Where each piece's word starts."""
        found = []
        spelt = _WORD.finditer(text)
        word = None
        for start, end in [] if spans is None else spans.tolist():
            while (word is None or word.end() < end) and (following := next(spelt, None)):
                word = following
            # Where no spaces part the words, each piece is one.
            alone = word is None or is_unspaced(text[end - 1 : end])
            self._owners.append(start if alone or word is None else word.start())
            found.append(places.get(_term_of(text[start:end] if alone or word is None else word[0]), -1))
        return np.array(found, np.int64)

    def _piece_weights(self) -> Array | None:
        """How much each of the question's word pieces counts: its word's rarity, shared among its pieces."""
        if not len(self.piece_keywords):
            return None
        # A word that no memory holds may still have a synonym there, but must not outweigh the rest.
        rarity = np.minimum(self.keywords.rarity, np.log1p(self.total / 1.5))
        rarity = np.append(rarity, _STOP_WORD_WEIGHT * (rarity.mean() if len(rarity) else 1.0))
        weights = rarity[self.piece_keywords] / np.bincount(self._owners)[self._owners]
        shares: Array = (weights / weights.sum()).astype(np.float32)
        return shares

    def _vectors(self) -> Array | None:
        encoded = self.question.encoded
        if not len(encoded.vector):
            return None
        focused = encoded.vector
        if self.piece_weights is not None and encoded.token_vectors is not None:
            focused = self.piece_weights @ encoded.token_vectors
            focused /= max(float(np.linalg.norm(focused)), 1e-9)
        return quantised(np.stack([encoded.vector, focused]))


@word_cache
def _term_of(word: str) -> int:
    """Of a run without spaces, the last pair of characters."""
    found = words(fold(word)) or [""]
    return term(found[-1] if is_unspaced(word[-1:]) else found[0])
