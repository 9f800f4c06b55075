"""Embeddings from an OpenAI-compatible HTTP endpoint."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mnemeter.embedding.vector_encoder import VectorEncoder, encodable
from mnemeter.model.errors import EmbedderError

if TYPE_CHECKING:
    import httpx

ENDPOINT_PREFIX = "openai:"

_OPENAI_ORIGIN = "https://api.openai.com/"
_BATCH_TEXTS = 64
_BATCH_CHARACTERS = 100_000
_TIMEOUT_SECONDS = 60.0
_ATTEMPTS = 4
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 20.0


class EndpointEncoder(VectorEncoder):
    def __init__(self, spec: str) -> None:
        """`spec` is MODEL or MODEL@URL."""
        model, *url = re.split(r"@(?=\w+://)", spec, maxsplit=1)
        # A mistyped address must not pass for part of the name: the texts would go to OpenAI.
        if not model.strip() or "://" in model or (not url and "@" in model[1:]):
            raise EmbedderError("Write the embedder as openai:MODEL or openai:MODEL@http://HOST:PORT/v1.")
        self._model = model.strip()
        self._base = _base_url(url[0] if url else os.environ.get("MNEMETER_EMBEDDING_URL", ""))
        super().__init__(f"{ENDPOINT_PREFIX}{self._model}@{self._base}")

    @cached_property
    def _client(self) -> httpx.Client:
        import httpx

        return httpx.Client(timeout=_TIMEOUT_SECONDS)

    def _embed(self, texts: list[str]) -> list[Any]:
        inputs = [encodable(text) or " " for text in texts]  # OpenAI refuses an empty string
        return [row for batch in _batches(inputs) for row in self._rows(self._post(batch), len(batch))]

    def _post(self, texts: list[str]) -> httpx.Response:
        import httpx

        key = api_key(self._base)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                response = self._client.post(f"{self._base}/embeddings", json=body, headers=headers)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise EmbedderError(
                    f"The embedder {self.name!r} did not answer ({type(error).__name__}). "
                    "Check the address and that the server is running."
                ) from None
            if response.is_success:
                return response
            if attempt == _ATTEMPTS or not (response.status_code == 429 or response.is_server_error):
                break
            time.sleep(_wait(response, attempt))
        raise EmbedderError(f"The embedder {self.name!r} {_describe_failure(response, key)}")

    def _rows(self, response: httpx.Response, count: int) -> list[Any]:
        try:
            items = response.json()["data"]
            rows = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
            if len(items) == count:
                return [rows[place] for place in range(count)]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise EmbedderError(
            f"The embedder {self.name!r} did not reply with one embedding for each of {count} text(s). "
            "Check that the address is an OpenAI-compatible API; it usually ends in /v1."
        )


def api_key(base_url: str) -> str:
    """The key to send to this address. OpenAI's key goes to OpenAI only."""
    key = os.environ.get("MNEMETER_EMBEDDING_API_KEY", "").strip()
    if not key and f"{base_url}/".startswith(_OPENAI_ORIGIN):
        key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise EmbedderError("The embedding API key has characters that no key has. Set it again.")
    return key


def _base_url(url: str) -> str:
    """Errors here never repeat the address, because it may hold a key."""
    url = url.strip() or f"{_OPENAI_ORIGIN}v1"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise EmbedderError("The embedding address must look like http://HOST:PORT/v1 or https://HOST/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise EmbedderError(
            "The embedding address is recorded in the store, so it cannot hold a password or a query. "
            "Put the key in MNEMETER_EMBEDDING_API_KEY."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/embeddings')}"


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


def _wait(response: httpx.Response, attempt: int) -> float:
    asked = response.headers.get("Retry-After", "")
    seconds = float(asked) if asked.isdecimal() else _FIRST_WAIT_SECONDS * 2.0 ** (attempt - 1)
    return min(seconds, _LONGEST_WAIT_SECONDS)


def _describe_failure(response: httpx.Response, key: str) -> str:
    status = f"answered HTTP {response.status_code}"
    if response.status_code in (401, 403):  # such replies often quote part of the key
        return f"{status}. Set MNEMETER_EMBEDDING_API_KEY to a key that it accepts."
    detail = response.text.replace(key, "[key]") if key else response.text
    busy = response.status_code == 429 or response.is_server_error
    remedy = "Try again later." if busy else "Check the model's name and the address."
    return f"{status}: {detail[:300]!r}. {remedy}"
