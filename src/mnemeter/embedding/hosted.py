"""Embeddings from an OpenAI-compatible HTTP endpoint."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mnemeter.embedding.vector_encoder import VectorEncoder
from mnemeter.llm.endpoint import ENDPOINT_PREFIX, RemoteModel, Service, is_refusal
from mnemeter.model.checks import encodable
from mnemeter.model.errors import EmbedderError

if TYPE_CHECKING:
    import httpx

__all__ = ["ENDPOINT_PREFIX", "EndpointEncoder"]

EMBEDDINGS = Service(
    "embedder", "/embeddings", "MNEMETER_EMBEDDING_URL", "MNEMETER_EMBEDDING_API_KEY", EmbedderError
)

_BATCH_TEXTS = 32  # the most that Text Embeddings Inference takes by default
_BATCH_CHARACTERS = 100_000
_QUERY_BYTES = 2000  # of English, about the 512 tokens that the default model reads
_SHORT_QUERY_BYTES = 500  # within 512 tokens whatever the text
_TIMEOUT_SECONDS = 60.0


class EndpointEncoder(VectorEncoder):
    def __init__(self, spec: str) -> None:
        """`spec` is MODEL or MODEL@URL."""
        self._remote = RemoteModel(EMBEDDINGS, spec, _TIMEOUT_SECONDS)
        super().__init__(self._remote.name)
        self._batch_texts = _BATCH_TEXTS

    def _embed(self, texts: list[str]) -> list[Any]:
        return [row for batch in self._batches(texts) for row in self._embed_batch(batch)]

    def _embed_batch(self, texts: list[str]) -> list[Any]:
        response = self._post(texts)
        if len(texts) == 1 or not is_refusal(response):
            return self._rows(response, texts)
        # Servers state their limits in no common way, so find what this one takes.
        half = (len(texts) + 1) // 2
        rows = self._embed_batch(texts[:half]) + self._embed(texts[half:])
        self._batch_texts = min(self._batch_texts, half)
        return rows

    def _embed_query(self, text: str) -> list[Any]:
        query, short = _start(text, _QUERY_BYTES), _start(text, _SHORT_QUERY_BYTES)
        response = self._post([query])
        if short != query and is_refusal(response):
            response = self._post([short])
        return self._rows(response, [query])

    def _post(self, texts: list[str]) -> httpx.Response:
        inputs = [encodable(text) or " " for text in texts]  # OpenAI refuses an empty string
        return self._remote.post({"input": inputs, "encoding_format": "float"})

    def _rows(self, response: httpx.Response, texts: list[str]) -> list[Any]:
        self._remote.require_success(response)
        try:
            items = response.json()["data"]
            rows = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
            if len(items) == len(texts):
                return [rows[place] for place in range(len(texts))]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise self._remote.unexpected_reply(f"one embedding for each of {len(texts)} text(s)")

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        characters = 0
        for text in texts:
            if batch and (len(batch) >= self._batch_texts or characters + len(text) > _BATCH_CHARACTERS):
                yield batch
                batch, characters = [], 0
            batch.append(text)
            characters += len(text)
        yield batch


def _start(text: str, size: int) -> str:
    """The first `size` bytes of a text, in whole characters. A long text's leading space is left out."""
    kept = text.lstrip() if len(text) > size else text
    return encodable(kept[:size]).encode()[:size].decode(errors="ignore")
