"""The two encoders that need no model."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from mnemeter.embedding.encoder import Encoded
from mnemeter.embedding.vector_encoder import VectorEncoder
from mnemeter.text.marks import break_mark_runs
from mnemeter.text.word_cache import word_cache

_BUCKETS = 128
_WORD = re.compile(r"\w+")


class HashingEncoder(VectorEncoder):
    """Counts words in hashed buckets. Lexical: it knows nothing of meaning."""

    def __init__(self) -> None:
        super().__init__("hashing")

    def _embed(self, texts: list[str]) -> list[list[int]]:
        return [_bucket_counts(text) for text in texts]


class KeywordsEncoder:
    """Yields empty vectors, which leaves recall to keywords."""

    name = "none"
    kind: Literal["keywords"] = "keywords"

    def encode_passages(self, texts: Sequence[str]) -> list[Encoded]:
        return [self.encode_query("")] * len(texts)

    def encode_query(self, text: str) -> Encoded:
        import numpy as np

        return Encoded(np.empty(0, dtype=np.float32))


def _bucket_counts(text: str) -> list[int]:
    counts = [0] * _BUCKETS
    for word in _WORD.findall(unicodedata.normalize("NFKC", break_mark_runs(text)).casefold()):
        counts[_bucket(word)] += 1
    return counts


@word_cache
def _bucket(word: str) -> int:
    return int.from_bytes(hashlib.sha256(word.encode()).digest()[:4], "big") % _BUCKETS
