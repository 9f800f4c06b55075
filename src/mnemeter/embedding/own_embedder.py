"""Adapt a user's own embedder, in any of the usual shapes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mnemeter.embedding.encoder import Encoded
from mnemeter.embedding.vector_encoder import VectorEncoder, unit_rows
from mnemeter.model.errors import EmbedderError

CUSTOM_PREFIX = "custom:"

_METHODS = ("embed", "embed_documents", "encode", "__call__")
_SAME_COSINE = 0.97  # leaves room for half precision, and for models that quantise each batch


class CustomEncoder(VectorEncoder):
    def __init__(self, embedder: object) -> None:
        super().__init__(CUSTOM_PREFIX + _label(embedder))
        if isinstance(embedder, type):
            raise EmbedderError(f"The embedder is a class. Pass an instance: {embedder.__name__}().")
        method = next((name for name in _METHODS if callable(getattr(embedder, name, None))), None)
        if method is None:
            raise EmbedderError(
                f"An object of type {type(embedder).__name__} is not an embedder. Pass a name, a function "
                "of a list of texts, or an object with embed(texts), embed_documents(texts) or encode(texts)."
            )
        self._for_passages: Callable[[list[str]], Any] = getattr(embedder, method)
        self._for_query = getattr(embedder, "embed_query", None) if method == "embed_documents" else None
        self._lately_made: deque[bytes] = deque(maxlen=16)
        self._proven: bytes | None = None

    def encode_passages(self, texts: Sequence[str]) -> list[Encoded]:
        from mnemeter.embedding.quantising import quantised

        encoded = super().encode_passages(texts)
        self._lately_made.extend(quantised(first.vector).tobytes() for first in encoded[:1])
        return encoded

    def made(self, first: bytes) -> bool:
        """Whether a store's first vector is known to be this model's, without asking the model."""
        if first in tuple(self._lately_made):
            self._proven = first
        return first == self._proven

    def reproduces(self, stored: Sequence[tuple[str, bytes]]) -> bool:
        """Whether most of a store's first texts get the vectors, in signed bytes, that it holds for them."""
        import numpy as np

        encoded = super().encode_passages([text for text, _ in stored])
        given = np.stack([item.vector for item in encoded])
        if any(len(vector) != given.shape[1] for _, vector in stored):
            return False
        held = unit_rows(np.stack([np.frombuffer(vector, np.int8) for _, vector in stored]).astype(float))
        # By distance, so that two vectors of zeros agree.
        alike = np.square(given - held).sum(axis=1) <= 2 * (1 - _SAME_COSINE)
        if same := bool(alike.mean() > 0.5):
            self._proven = stored[0][1]
        return same

    def _embed(self, texts: list[str]) -> Any:
        return self._call(self._for_passages, texts)

    def _embed_query(self, text: str) -> Any:
        return [self._call(self._for_query, text)] if self._for_query else self._embed([text])

    def _call(self, method: Callable[[Any], Any], argument: object) -> Any:
        try:
            reply = method(argument)
            return list(reply) if isinstance(reply, Iterator) else reply
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise EmbedderError(f"The embedder {self.name!r} failed with {reason}") from error


def _label(embedder: object) -> str:
    for attribute in ("name", "__name__"):
        label = getattr(embedder, attribute, None)
        if isinstance(label, str) and label.strip():
            return label
    return type(embedder).__name__
