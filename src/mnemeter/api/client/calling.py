"""One verb sent to a server: the request, its retries, and the reply as a result or an error."""

import json
import os
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from secrets import token_hex
from typing import Any

import httpx
from pydantic import TypeAdapter, ValidationError

from mnemeter.api.client.arguments import encode, scope_of
from mnemeter.api.client.connections import Connections
from mnemeter.api.verbs.catalogue import LOCAL_ARGUMENTS, Verb
from mnemeter.llm import endpoint
from mnemeter.model import errors, forks
from mnemeter.model.errors import InvalidInput, MnemeterError, RateLimited, StoreError
from mnemeter.model.scope import View

_RETRIES = 3
_FIRST_WAIT_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 5
_UNAVAILABLE = (502, 503, 504)


class Client:
    def __init__(self, url: str, api_key: str | None, verbs: Mapping[str, Verb]) -> None:
        self._connections = Connections(url)
        self._headers = {"Content-Type": "application/json", **_authorization(api_key)}
        self._verbs = verbs

    def call(self, verb: Verb, view: View, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        body = encode(verb.signature.bind(*args, **_sendable(kwargs)).arguments, verb, self._verbs)
        # A view narrowed from ALL to one project stays read-only, which a scope on the wire cannot say.
        if verb.writes and not view.all_projects and not body.get("dry_run"):
            view.require_writable()
        if scope := scope_of(view):
            body["scope"] = scope
        # A lone surrogate becomes its JSON escape, for the engine to judge.
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        reply = self._send(verb, text.encode(errors="backslashreplace"))
        try:
            return _reader(verb.hints["return"]).validate_json(reply.content)
        except ValidationError:
            raise self._not_ours(reply) from None

    def close(self) -> None:
        self._connections.close()

    def _send(self, verb: Verb, body: bytes) -> httpx.Response:
        """Every attempt at a write has the same idempotency key, so it happens at most once."""
        headers = self._headers | ({"Idempotency-Key": token_hex(16)} if verb.writes else {})
        maybe_written = False

        def attempt() -> httpx.Response:
            nonlocal maybe_written
            try:
                reply = self._connections.post(f"/v1/{verb.name}", body, headers)
            except httpx.RequestError as error:
                maybe_written |= verb.writes and not isinstance(
                    error, httpx.ConnectError | httpx.ConnectTimeout
                )
                raise
            return reply.raise_for_status()

        try:
            return _retried(attempt)
        except httpx.HTTPStatusError as error:
            raise self._error(error.response) from None
        except httpx.RequestError as error:
            raise self._silence(error, maybe_written) from None

    def _silence(self, error: Exception, maybe_written: bool) -> StoreError:
        if distrust := _distrust(error):
            return StoreError(
                f"The certificate of {self._connections.url} is not trusted ({distrust.verify_message}). "
                "For a private authority, set SSL_CERT_FILE to its certificate."
            )
        return StoreError(
            f"The server at {self._connections.url} did not answer ({type(error).__name__}). "
            "Check the address, http or https, and that `mnemeter serve` is running there."
            + (" The write may or may not have been made." if maybe_written else "")
        )

    def _error(self, reply: httpx.Response) -> MnemeterError:
        if not (problem := _problem(reply)):
            return self._not_ours(reply)
        kind = getattr(errors, str(problem["error"]), None)
        if kind is RateLimited:
            return RateLimited(_seconds(reply))
        known = isinstance(kind, type) and issubclass(kind, MnemeterError)
        return (kind if kind and known else MnemeterError)(str(problem["detail"]))

    def _not_ours(self, reply: httpx.Response) -> StoreError:
        url = self._connections.url
        if reply.status_code >= 500:
            return StoreError(
                f"The server at {url} failed or is unavailable (HTTP {reply.status_code}). "
                "Check its log, or try again later."
            )
        return StoreError(
            f"The reply from {url} (HTTP {reply.status_code}) is not a mnemeter server's. "
            "Use the address that `mnemeter serve` prints."
        )


def _sendable(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    for name in LOCAL_ARGUMENTS:
        if kwargs.get(name) is not None:
            raise InvalidInput(
                f"{name} is a function and cannot be sent to a server; leave it out, or use a local store."
            )
    return {name: value for name, value in kwargs.items() if name not in LOCAL_ARGUMENTS}


def _authorization(api_key: object) -> dict[str, str]:
    key = os.environ.get("MNEMETER_API_KEY", "") if api_key is None else api_key
    if not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
        raise InvalidInput("The API key has characters that no key has. Check api_key or MNEMETER_API_KEY.")
    return {"Authorization": f"Bearer {key.strip()}"} if key.strip() else {}


@cache
def _reader(hint: Any) -> TypeAdapter[Any]:
    with forks.held_off():  # pydantic imports as it builds
        return TypeAdapter(hint)


def _retried(attempt: Callable[[], httpx.Response]) -> httpx.Response:
    """The first try is outside stamina, so that a call that works neither loads it nor pays for it."""
    try:
        return attempt()
    except httpx.HTTPError as error:
        if (wait := _backoff(error)) is False:
            raise
    with forks.held_off():
        import stamina

        if not endpoint.announce_retries:
            stamina.instrumentation.set_on_retry_hooks([])
        stamina.instrumentation.get_on_retry_hooks()  # they import what they log with
    time.sleep(0 if wait is True else wait)
    retry = stamina.retry(
        on=_backoff,
        attempts=_RETRIES,
        timeout=None,
        wait_initial=_FIRST_WAIT_SECONDS,
        wait_exp_base=4,
        wait_jitter=0,
    )
    return retry(attempt)()


def _backoff(error: BaseException) -> bool | float:
    """Whether to try again, or the seconds to wait first."""
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError) and not _distrust(error)
    reply, problem = error.response, _problem(error.response)
    # A proxy's failure may pass. The engine's own is final, as it is in the library, unless it says not.
    passing = problem.get("retryable") is True if problem else reply.status_code in _UNAVAILABLE
    return passing and (min(_seconds(reply), _LONGEST_WAIT_SECONDS) or True)


def _problem(reply: httpx.Response) -> dict[str, Any]:
    """Empty unless the reply is a mnemeter server's error."""
    with suppress(ValueError):
        if isinstance(problem := reply.json(), dict) and problem.keys() >= {"error", "detail"}:
            return problem
    return {}


def _distrust(error: BaseException) -> ssl.SSLCertVerificationError | None:
    """httpx wraps httpcore's error, which holds the socket's."""
    causes = error.__cause__.args if error.__cause__ else ()
    return next((cause for cause in causes if isinstance(cause, ssl.SSLCertVerificationError)), None)


def _seconds(reply: httpx.Response) -> float:
    asked = reply.headers.get("Retry-After", "")
    return float(asked) if asked.isdecimal() else 0.0
