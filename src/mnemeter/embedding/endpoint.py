"""Embeddings from an OpenAI-compatible HTTP endpoint."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mnemeter.embedding.vector_encoder import VectorEncoder, encodable
from mnemeter.model.errors import EmbedderError
from mnemeter.remote import ENDPOINT_PREFIX, RemoteModel, Service

__all__ = ["ENDPOINT_PREFIX", "EndpointEncoder"]

EMBEDDINGS = Service(
    "embedder", "/embeddings", "MNEMETER_EMBEDDING_URL", "MNEMETER_EMBEDDING_API_KEY", EmbedderError
)

_BATCH_TEXTS = 64
_BATCH_CHARACTERS = 100_000
_TIMEOUT_SECONDS = 60.0


class EndpointEncoder(VectorEncoder):
    def __init__(self, spec: str) -> None:
        """`spec` is MODEL or MODEL@URL."""
        self._remote = RemoteModel(EMBEDDINGS, spec, _TIMEOUT_SECONDS)
        super().__init__(self._remote.name)

    def _embed(self, texts: list[str]) -> list[Any]:
        inputs = [encodable(text) or " " for text in texts]  # OpenAI refuses an empty string
        return [row for batch in _batches(inputs) for row in self._rows(batch)]

    def _rows(self, texts: list[str]) -> list[Any]:
        response = self._remote.post({"input": texts, "encoding_format": "float"})
        try:
            items = response.json()["data"]
            rows = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
            if len(items) == len(texts):
                return [rows[place] for place in range(len(texts))]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise self._remote.unexpected_reply(f"one embedding for each of {len(texts)} text(s)")


def _batches(texts: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    characters = 0
    for text in texts:
        if batch and (len(batch) == _BATCH_TEXTS or characters + len(text) > _BATCH_CHARACTERS):
            yield batch
            batch, characters = [], 0
        batch.append(text)
        characters += len(text)
    yield batch
