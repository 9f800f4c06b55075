"""Adapt a user's own embedder, in any of the usual shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from mnemeter.embedding.vector_encoder import VectorEncoder
from mnemeter.model.errors import EmbedderError

CUSTOM_PREFIX = "custom:"

_METHODS = ("embed", "embed_documents", "encode", "__call__")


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
