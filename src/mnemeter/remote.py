"""What every call to an OpenAI-compatible API shares: the address, the key, retries and error messages."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mnemeter.model.errors import MnemeterError

if TYPE_CHECKING:
    import httpx

ENDPOINT_PREFIX = "openai:"

_OPENAI_ORIGIN = "https://api.openai.com/"
_ATTEMPTS = 4
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class Service:
    """One kind of API, and how messages speak of it."""

    noun: str
    path: str
    url_variable: str
    key_variable: str
    error: type[MnemeterError]

    def api_key(self, base_url: str) -> str:
        """The key to send to this address. OpenAI's key goes to OpenAI only."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and f"{base_url}/".startswith(_OPENAI_ORIGIN):
            key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise self.error(f"The {self.noun}'s API key has characters that no key has. Set it again.")
        return key

    def base_url(self, url: str) -> str:
        """Errors here never repeat the address, because it may hold a key."""
        url = url.strip() or f"{_OPENAI_ORIGIN}v1"
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise self.error(
                f"The {self.noun}'s address must look like http://HOST:PORT/v1 or https://HOST/v1."
            )
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise self.error(
                f"The {self.noun}'s address is recorded in stores and reports, so it cannot hold a password "
                f"or a query. Put the key in {self.key_variable}."
            )
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix(self.path)}"


class RemoteModel:
    def __init__(self, service: Service, spec: str, timeout: float) -> None:
        """`spec` is MODEL or MODEL@URL."""
        model, *url = re.split(r"@(?=\w+://)", spec, maxsplit=1)
        # A mistyped address must not pass for part of the name: the texts would go to OpenAI.
        if not model.strip() or "://" in model or (not url and "@" in model[1:]):
            raise service.error(
                f"Write the {service.noun} as openai:MODEL or openai:MODEL@http://HOST:PORT/v1."
            )
        self._service = service
        self._timeout = timeout
        self._model = model.strip()
        self._base = service.base_url(url[0] if url else os.environ.get(service.url_variable, ""))
        self.name = f"{ENDPOINT_PREFIX}{self._model}@{self._base}"

    @cached_property
    def _client(self) -> httpx.Client:
        import httpx

        return httpx.Client(timeout=self._timeout)

    def post(self, body: Mapping[str, Any]) -> httpx.Response:
        """A successful response. A busy or failing server is tried again; a silent one is not."""
        import httpx

        key = self._service.api_key(self._base)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        url = self._base + self._service.path
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                response = self._client.post(url, json={"model": self._model, **body}, headers=headers)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._failure(
                    f"did not answer ({type(error).__name__}). "
                    "Check the address and that the server is running."
                ) from None
            if response.is_success:
                return response
            if attempt == _ATTEMPTS or not _is_busy(response):
                break
            time.sleep(_wait(response, attempt))
        raise self._failure(self._describe(response, key))

    def unexpected_reply(self, wanted: str) -> MnemeterError:
        return self._failure(
            f"did not reply with {wanted}. "
            "Check that the address is an OpenAI-compatible API; it usually ends in /v1."
        )

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    def _failure(self, what: str) -> MnemeterError:
        return self._service.error(f"The {self._service.noun} {self.name!r} {what}")

    def _describe(self, response: httpx.Response, key: str) -> str:
        status = f"answered HTTP {response.status_code}"
        if response.status_code in (401, 403):  # such replies often quote part of the key
            return f"{status}. Set {self._service.key_variable} to a key that it accepts."
        detail = response.text.replace(key, "[key]") if key else response.text
        remedy = "Check the model's name, its input limit and the address."
        return f"{status}: {detail[:300]!r}. {'Try again later.' if _is_busy(response) else remedy}"


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code == 429 or response.is_server_error


def _wait(response: httpx.Response, attempt: int) -> float:
    asked = response.headers.get("Retry-After", "")
    seconds = float(asked) if asked.isdecimal() else _FIRST_WAIT_SECONDS * 2.0 ** (attempt - 1)
    return min(seconds, _LONGEST_WAIT_SECONDS)
