"""One verb sent to a server: the request, its retries, and the reply as a result or an error."""

import json
import os
import ssl
import time
from collections.abc import Mapping
from http.client import HTTPException
from secrets import token_hex
from typing import Any

from pydantic_core import from_json

from mnemeter.api.client.arguments import encode, scope_of
from mnemeter.api.client.connections import Connections, Reply
from mnemeter.api.client.decoding import reader
from mnemeter.api.verbs.catalogue import LOCAL_ARGUMENTS, Verb
from mnemeter.model import errors
from mnemeter.model.errors import InvalidInput, MnemeterError, RateLimited, StoreError
from mnemeter.model.scope import View

# The first retry is at once: usually the server has only closed an idle connection.
_WAIT_SECONDS = (0.0, 0.0, 0.25, 1.0)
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
        if reply.status != 200:
            raise self._error(reply)
        try:
            return reader(verb.hints["return"])(from_json(reply.body))
        except (ValueError, TypeError, AttributeError):
            raise self._not_ours(reply) from None

    def close(self) -> None:
        self._connections.close()

    def _send(self, verb: Verb, body: bytes) -> Reply:
        """Every attempt at a write has the same idempotency key, so it happens at most once."""
        headers = self._headers | ({"Idempotency-Key": token_hex(16)} if verb.writes else {})
        asked, maybe_written = 0.0, False
        for attempt, wait in enumerate(_WAIT_SECONDS, 1):
            last = attempt == len(_WAIT_SECONDS)
            if wait or asked:
                time.sleep(max(wait, min(asked, _LONGEST_WAIT_SECONDS)))
            try:
                reply = self._connections.post(f"/v1/{verb.name}", body, headers, fresh=attempt > 1)
            except (OSError, HTTPException) as error:
                maybe_written |= verb.writes and isinstance(
                    error, HTTPException | ConnectionResetError | TimeoutError
                )
                if last or isinstance(error, TimeoutError | ssl.SSLCertVerificationError):
                    raise self._silence(error, maybe_written) from None
            else:
                if last or not _worth_repeating(reply):
                    break
                asked = _seconds(reply)
        return reply

    def _silence(self, error: Exception, maybe_written: bool) -> StoreError:
        if isinstance(error, ssl.SSLCertVerificationError):
            return StoreError(
                f"The certificate of {self._connections.url} is not trusted ({error.verify_message}). "
                "For a private authority, set SSL_CERT_FILE to its certificate."
            )
        return StoreError(
            f"The server at {self._connections.url} did not answer ({type(error).__name__}). "
            "Check the address, http or https, and that `mnemeter serve` is running there."
            + (" The write may or may not have been made." if maybe_written else "")
        )

    def _error(self, reply: Reply) -> MnemeterError:
        try:
            problem = json.loads(reply.body)
            name, detail = problem["error"], problem["detail"]
        except (ValueError, TypeError, KeyError):
            return self._not_ours(reply)
        kind = getattr(errors, str(name), None)
        if kind is RateLimited:
            return RateLimited(_seconds(reply))
        if isinstance(kind, type) and issubclass(kind, MnemeterError):
            return kind(str(detail))
        return MnemeterError(str(detail))

    def _not_ours(self, reply: Reply) -> StoreError:
        url = self._connections.url
        if reply.status >= 500:
            return StoreError(
                f"The server at {url} failed or is unavailable (HTTP {reply.status}). "
                "Check its log, or try again later."
            )
        return StoreError(
            f"The reply from {url} (HTTP {reply.status}) is not a mnemeter server's. "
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


def _worth_repeating(reply: Reply) -> bool:
    if reply.status == 409:  # an earlier attempt at this write has not finished
        return b"Idempotency-Key is still running" in reply.body
    # A proxy's failure may pass. The engine's own is final, as it is in the library.
    return reply.status in _UNAVAILABLE and b'"error"' not in reply.body


def _seconds(reply: Reply) -> float:
    return float(reply.retry_after) if reply.retry_after.isdecimal() else 0.0
