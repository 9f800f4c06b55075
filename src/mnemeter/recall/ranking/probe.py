"""A question set against one bucket: the statistics that candidates and signals share."""

from __future__ import annotations

import math
import re
from collections import Counter

import numpy as np

from mnemeter.embedding.quantising import quantised
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.keywords import Array, Keywords
from mnemeter.recall.ranking.date_signals import periods
from mnemeter.recall.ranking.question import Question
from mnemeter.text.english import STOP_WORDS
from mnemeter.text.terms import fold, is_unspaced, term, words
from mnemeter.text.word_cache import word_cache

_WORD = re.compile(r"[^\W_]+")
_STOP_WORD_WEIGHT = 0.03


class Probe:
    def __init__(self, index: BucketIndex, seen: Array, question: Question) -> None:
        """`seen` marks the records that may be returned; there is at least one."""
        self.index, self.seen, self.question = index, seen, question
        self.typical = index.typical_of(seen)
        self.allowed, self.total = self.typical.allowed, self.typical.total

        self.speakers, names = self._named_speakers()
        topic = [keyword for keyword in question.keywords if keyword not in names] or question.keywords
        self.keywords = self._lookup(topic)
        self.names = self._lookup(sorted(names))
        self.identifiers = self._lookup(list(question.identifiers))
        self.periods = periods(question, index, seen)
        self.piece_keywords = self._piece_keywords()
        """For each of the question's word pieces, its word's place among `keywords`, or -1."""
        self.piece_weights = self._piece_weights()
        self.directions = self._directions()
        """The question's vector and, from token vectors, one that stresses its rare words."""
        self.vectors = None if self.directions is None else quantised(self.directions)

    def _lookup(self, terms: list[int]) -> Keywords:
        return Keywords(self.index, terms, self.allowed, self.total)

    def _named_speakers(self) -> tuple[list[int], set[int]]:
        """The speakers that the question names, first named first, and the terms that name them."""
        by_word, terms = self.index.speakers_by_word, self.question.terms
        named = [word for word in terms if word in by_word and word not in STOP_WORDS]
        if not named:
            return [], set()
        heard = np.full(len(self.index.speakers), self.allowed is None)
        if self.allowed is not None:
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
        most = math.log1p(self.total / 1.5)
        rarity = [min(own, most) for own in self.keywords.rarity.tolist()]
        rarity.append(_STOP_WORD_WEIGHT * (sum(rarity) / len(rarity) if rarity else 1.0))
        pieces = Counter(self._owners)
        weights = [
            rarity[place] / pieces[owner]
            for place, owner in zip(self.piece_keywords.tolist(), self._owners, strict=True)
        ]
        return np.array(weights, np.float32) / sum(weights)

    def _directions(self) -> Array | None:
        encoded = self.question.encoded
        if not np.count_nonzero(encoded.vector):
            return None
        focused = encoded.vector
        if self.piece_weights is not None and encoded.token_vectors is not None:
            focused = self.piece_weights.dot(encoded.token_vectors)
            focused /= max(math.sqrt(focused.dot(focused)), 1e-9)
        return np.array([encoded.vector, focused])


@word_cache
def _term_of(word: str) -> int:
    """Of a run without spaces, the last pair of characters."""
    found = words(fold(word)) or [""]
    return term(found[-1] if is_unspaced(word[-1:]) else found[0])
