"""What every call to an OpenAI-compatible API shares: the address, the key, retries and error messages."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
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
_VERSION_QUERY = re.compile(r"(api[-_]version=[\w.-]+)?", re.ASCII)

announce_retries = True
"""Whether stamina may log each retry. It does so on standard output if structlog is installed."""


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
        if "@" in parts.netloc or parts.fragment or not _VERSION_QUERY.fullmatch(parts.query):
            raise self.error(
                f"The {self.noun}'s address is recorded in stores and reports, so it cannot hold a password "
                f"or any query but ?api-version=. Put the key in {self.key_variable}."
            )
        path = parts.path.rstrip("/").removesuffix(self.path)
        return f"{parts.scheme}://{parts.netloc.lower()}{path}?{parts.query}".removesuffix("?")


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
        self._clients: dict[int, httpx.Client] = {}

    def _client(self) -> httpx.Client:
        """This process's own. On a connection inherited by a fork, one process could read another's reply."""
        import httpx

        process = os.getpid()
        if (client := self._clients.get(process)) is None:
            client = httpx.Client(timeout=self._timeout)
            self._clients = {process: client}
        return client

    def post(self, body: Mapping[str, Any]) -> httpx.Response:
        """The last response, of any status. A busy server or a lost connection is tried again."""
        import httpx
        import stamina

        if not announce_retries:
            stamina.instrumentation.set_on_retry_hooks([])
        base, mark, version = self._base.partition("?")
        url = base + self._service.path + mark + version
        key = self._service.api_key(self._base)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if key and version:
            headers["api-key"] = key  # where Azure's versioned API looks for it
        attempts = stamina.retry_context(
            _backoff, attempts=_ATTEMPTS, timeout=None, wait_initial=_FIRST_WAIT_SECONDS, wait_jitter=0.25
        )
        try:
            for attempt in attempts:
                with attempt:
                    response = self._client().post(url, json={"model": self._model, **body}, headers=headers)
                    if _is_busy(response):
                        response.raise_for_status()
        except httpx.HTTPStatusError as error:
            return error.response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(
                f"did not answer ({type(error).__name__}). Check the address and that the server is running."
            ) from None
        return response

    def require_success(self, response: httpx.Response) -> None:
        if not response.is_success:
            raise self._failure(self._describe(response, self._service.api_key(self._base)))

    def unexpected_reply(self, wanted: str) -> MnemeterError:
        return self._failure(
            f"did not reply with {wanted}. "
            "Check that the address is an OpenAI-compatible API; it usually ends in /v1."
        )

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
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


def is_refusal(response: httpx.Response) -> bool:
    """Whether the server objects to what the request holds, so that another request may do."""
    return response.status_code in (400, 413, 422)


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code in (408, 429) or response.is_server_error


def _backoff(error: BaseException) -> bool | float:
    """Whether to try again, or the seconds to wait first. A silent server has had its time."""
    import httpx

    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)
    asked = _asked_wait(error.response.headers)
    return min(asked, _LONGEST_WAIT_SECONDS) if asked is not None and asked >= 0 else True


def _asked_wait(headers: httpx.Headers) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
