"""What is refused before any route sees it: unsafe addresses, foreign pages and outsized bodies."""

from __future__ import annotations

import ipaddress
import re
from itertools import accumulate

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mnemeter.model import limits
from mnemeter.model.errors import Forbidden, InvalidInput, MnemeterError, StoreError
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.http.problems import problem

# A value at the library's own limit lies a few levels down in a request.
BODY_DEPTH = limits.JSON_DEPTH + 8
_AUTHORITY = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::\d+)?")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_SCANNED_INLINE_BYTES = 64 * 1024


def require_safe_binding(host: str, gatekeeper: Gatekeeper) -> None:
    if not _is_loopback(host) and gatekeeper.open:
        raise InvalidInput(
            f"Serving on {host!r} with no key would let anyone on the network read and erase every memory. "
            "Run `mnemeter keys create` first, or serve on 127.0.0.1."
        )


class OriginGuard:
    """While no key is needed, keeps out web pages: by their Origin, or by Host after DNS rebinding."""

    def __init__(self, app: ASGIApp, gatekeeper: Gatekeeper) -> None:
        self._app = app
        self._gatekeeper = gatekeeper

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan" and not _is_local(Headers(scope=scope)):
            answer = await run_in_threadpool(self._for_strangers)
        await answer(scope, receive, send)

    def _for_strangers(self) -> ASGIApp:
        try:
            if not self._gatekeeper.open:
                return self._app
        except StoreError:
            return _problem(503, StoreError("The store cannot be reached; try again."))
        reason = (
            "A server with no key answers only to localhost, and not to other sites' pages. "
            "Call it as 127.0.0.1, or run `mnemeter keys create`."
        )
        return _problem(403, Forbidden(reason))


class BodyGuard:
    """Stops reading at the size limit, and measures nesting without parsing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            body = await _bounded_body(Headers(scope=scope), receive)
        except InvalidInput as error:
            return await _problem(413, error)(scope, receive, send)
        if body is None:
            return None
        small = len(body) <= _SCANNED_INLINE_BYTES
        if fault := _fault(body) if small else await run_in_threadpool(_fault, body):
            return await _problem(400, InvalidInput(fault))(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)


async def _bounded_body(headers: Headers, receive: Receive) -> bytes | None:
    """None if the client went away."""
    declared = headers.get("content-length", "")
    size = float(declared) if declared.isdecimal() else 0
    body = bytearray()
    while max(size, len(body)) <= limits.REQUEST_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= limits.REQUEST_BYTES:
            return bytes(body)
    raise InvalidInput(f"The request is over the limit of {limits.REQUEST_BYTES:,} bytes; send it in parts.")


def _fault(body: bytes) -> str | None:
    if b"\0" in body:  # UTF-16 or UTF-32, which a JSON parser may accept but the scan below would misread
        return "The request holds a NUL byte; send JSON in UTF-8."
    if body.count(b"[") + body.count(b"{") <= BODY_DEPTH:
        return None
    outside_strings = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    steps = (1 if bracket in b"[{" else -1 for bracket in outside_strings.translate(None, _NOT_BRACKETS))
    if any(depth > BODY_DEPTH for depth in accumulate(steps)):
        return f"The request is nested over the limit of {BODY_DEPTH} levels; flatten it."
    return None


def _is_local(headers: Headers) -> bool:
    """Addressed to loopback, by a program or by one of this server's own pages."""
    hosts = headers.getlist("host")
    match = _AUTHORITY.fullmatch(hosts[0]) if len(hosts) == 1 else None
    if match is None or not _is_loopback(match[1]):
        return False
    own = (f"http://{hosts[0]}".lower(), f"https://{hosts[0]}".lower())
    return all(origin.lower() in own for origin in headers.getlist("origin"))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _problem(status: int, error: MnemeterError) -> Response:
    return problem(status, type(error).__name__, str(error))
