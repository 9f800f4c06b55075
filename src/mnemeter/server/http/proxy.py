"""The chat proxy: OpenAI's Chat Completions, passed to an upstream model with memory added on the way."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import unquote

import httpx
from anyio import CancelScope, CapacityLimiter, to_thread
from prometheus_client.core import CounterMetricFamily
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.integrations.companion import LOWEST, Briefing, Companion, Turn, is_users, last_question
from mnemeter.llm.endpoint import Service
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.message_parts import listed
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.http.completions import StreamedReply, whole_reply
from mnemeter.server.http.problems import log_failure, problem, problem_for
from mnemeter.server.http.routes import WORKERS

_UPSTREAM = Service("upstream", "/chat/completions", "", "MNEMETER_UPSTREAM_API_KEY", InvalidInput)
_TIMEOUT = httpx.Timeout(600, connect=10)  # as long as OpenAI's own clients wait
_SAID = ("role", "name", "content", "refusal", "audio", "tool_calls", "function_call")
# These describe the upstream's connection or origin. A client that followed `location` would send its key.
_NOT_RELAYED = (
    *(b"connection", b"keep-alive", b"transfer-encoding", b"trailer", b"upgrade", b"proxy-", b"date"),
    *(b"content-length", b"content-encoding", b"server", b"set-cookie", b"location", b"alt-svc"),
    *(b"strict-transport-security", b"access-control-"),
)


@dataclass(frozen=True, slots=True)
class _Exchange:
    """One request, as it goes upstream, and what is needed to store it. With no view, nothing is."""

    body: bytes
    view: Memory | None = None
    writes: bool = False
    messages: Sequence[Turn] = ()
    thread: str = ""
    briefing: Briefing = field(default_factory=Briefing)


class ChatProxy:
    def __init__(self, upstream: str, gatekeeper: Gatekeeper, *, budget: int, strict: bool) -> None:
        # To `base_url`, no address means OpenAI's; here it is more likely an unset shell variable.
        base = _UPSTREAM.base_url(checks.text(upstream, "The upstream's address"))
        self._base, _, version = base.partition("?")
        self._query = f"?{version}" if version else ""
        key = _UPSTREAM.api_key(base)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if key and version:
            headers["api-key"] = key  # where Azure's versioned API looks for it
        self._client = httpx.AsyncClient(
            headers={"Content-Type": "application/json", **headers},
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=WORKERS),
        )
        self._gatekeeper = gatekeeper
        self._threads = CapacityLimiter(WORKERS)
        self._companions = {
            level: Companion(budget=budget, sensitivity=level, strict=strict, log=log_failure)
            for level in (LOWEST, "low")
        }

    def routes(self) -> list[Route]:
        return [
            Route("/proxy/v1/chat/completions", self._answer, methods=["POST"]),
            Route("/proxy/v1/models", self._answer),
        ]

    async def close(self) -> None:
        await self._client.aclose()

    def collect(self) -> Iterator[CounterMetricFamily]:
        failures = sum(companion.failures for companion in self._companions.values())
        yield CounterMetricFamily("mnemeter_proxy_memory_failures", "Failed reads and writes.", failures)

    async def _answer(self, request: Request) -> Response:
        try:
            body = await request.body()
            exchange = await to_thread.run_sync(self._prepare, request, body, limiter=self._threads)
            chat = request.method == "POST"
            url = f"{self._base}{_UPSTREAM.path if chat else '/models'}{self._query}"
            sending = self._client.build_request("POST" if chat else "GET", url, content=exchange.body)
            return await self._relay(exchange, await self._client.send(sending, stream=True))
        except Exception as error:
            return _failure(error)

    def _prepare(self, request: Request, body: bytes) -> _Exchange:
        caller = self._gatekeeper.admit(request.headers.get("authorization"))
        if request.method != "POST":
            return _Exchange(b"")
        sent = _parsed(body)
        named = (sent.get("user"), sent.get("safety_identifier"))  # OpenAI is replacing the first
        user = next((name for name in named if name not in (None, "")), caller.rights.user)
        if user is None:
            return _Exchange(body)
        scope = {part: name for part in ("tenant", "agent", "project") if (name := _header(request, part))}
        writes = caller.rights.write
        view = caller.view(scope | {"user": user}, "add_messages" if writes else "load_context")
        thread = checks.optional_label(_header(request, "thread"), "X-Mnemeter-Thread")
        inline = checks.choice(_header(request, "inline") or "false", "X-Mnemeter-Inline", ("true", "false"))
        messages = sent.get("messages")
        if not (isinstance(messages, list) and messages and all(isinstance(one, dict) for one in messages)):
            return _Exchange(body)  # the upstream says what is wrong
        opening = next((message.get("content") for message in messages if is_users(message)), None)
        thread = thread or f"chat-{_digest(opening)}"
        briefing = self._companion(view).brief(view, messages, thread)
        if briefing.text:
            body = json.dumps(sent | {"messages": _informed(messages, briefing, inline == "true")}).encode()
        return _Exchange(body, view, writes, messages, thread, briefing)

    async def _relay(self, exchange: _Exchange, upstream: httpx.Response) -> Response:
        streams = upstream.headers.get("content-type", "").lower().startswith("text/event-stream")
        if streams and upstream.is_success:
            response: Response = _Stream(self._events(exchange, upstream), upstream)
        else:
            response = Response(await upstream.aread(), upstream.status_code)
            if upstream.is_success and (reply := whole_reply(upstream.content)):
                await self._save(exchange, reply)
        relayed = ((name.lower(), value) for name, value in upstream.headers.raw)
        response.raw_headers += [pair for pair in relayed if not pair[0].startswith(_NOT_RELAYED)]
        return response

    async def _events(self, exchange: _Exchange, upstream: httpx.Response) -> AsyncIterator[bytes]:
        """The upstream's bytes as they come. Only the end mark waits, so a finished turn is a stored one."""
        reply, chunks = StreamedReply(), upstream.aiter_bytes()
        try:
            try:
                async for chunk in chunks:
                    if lines := reply.feed(chunk):
                        yield lines
                    if reply.done:
                        break
            finally:  # if it was stopped or cut off, the user's words are still worth keeping
                await self._save(exchange, reply.message())
            yield reply.rest()
            async for chunk in chunks:  # read to its end, the connection serves the next request
                yield chunk
        except Exception as error:
            yield b"\ndata: " + bytes(_failure(error).body) + b"\n\n"

    async def _save(self, exchange: _Exchange, reply: Turn | None) -> None:
        if exchange.view is None or not exchange.writes:
            return
        view, companion = exchange.view, self._companion(exchange.view)

        def save() -> None:
            shown = [companion.sensitivity_of(view, exchange.briefing)]
            companion.save(view, _new_turns(exchange.messages, reply), exchange.thread, shown)

        with CancelScope(shield=True):
            await to_thread.run_sync(save, limiter=self._threads)

    def _companion(self, view: Memory) -> Companion:
        """A key that is limited to public text can write no other."""
        return self._companions["low" if view_of(view).max_level else LOWEST]


class _Stream(StreamingResponse):
    """Stops the upstream when the client leaves, at whatever point."""

    def __init__(self, events: AsyncIterator[bytes], upstream: httpx.Response) -> None:
        super().__init__(events, upstream.status_code)
        self._upstream = upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                await self._upstream.aclose()
                await self.body_iterator.aclose()  # type: ignore[attr-defined]


def _parsed(body: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(sent := json.loads(body), dict):
            return sent
    raise InvalidInput("The body must be one JSON object in UTF-8, with a model and messages.")


def _header(request: Request, name: str) -> str | None:
    """Most clients send only ASCII in a header, so a name may be percent-encoded as well as UTF-8."""
    try:
        value = request.headers.get(f"x-mnemeter-{name}", "").encode("latin-1").decode()
        return unquote(value, errors="strict") or None
    except UnicodeError:
        raise InvalidInput(f"X-Mnemeter-{name.title()} is not UTF-8; percent-encode it.") from None


def _informed(messages: list[Turn], briefing: Briefing, inline: bool) -> list[Turn]:
    before, after = messages[: briefing.place], messages[briefing.place :]
    if inline and after and is_users(after[0]):
        content = after[0].get("content")
        if isinstance(content, list):
            content = [{"type": "text", "text": briefing.text}, *content]
        else:
            content = f"{briefing.text}\n\n{content or ''}"
        return [*before, {**after[0], "content": content}, *after[1:]]
    return [*before, {"role": "user", "content": briefing.text}, *after]


def _new_turns(messages: Sequence[Turn], reply: Turn | None) -> list[Turn]:
    """What follows the model's last answer. An id digests the day and the chat, so a retry has the same."""
    answers = [place for place, message in enumerate(messages) if message.get("role") == "assistant"]
    start = answers[-1] + 1 if answers else 0
    if start == len(messages):  # it ends with the opening of the reply, for the model to continue
        start = last_question(messages).start
    identity, turns = datetime.now(UTC).date().isoformat(), list[Turn]()
    for place, message in enumerate([*messages, reply] if reply else messages):
        if message.get("role") not in ("system", "developer"):  # these often hold the time
            calls = message.get("tool_calls")
            called = [{**one, "id": None} if isinstance(one, dict) else one for one in listed(calls)]
            identity = _digest(identity, message.get("role"), message.get("content"), called)
            if place >= start:
                turns.append({name: message[name] for name in _SAID if name in message} | {"id": identity})
    return turns


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


def _failure(error: Exception) -> Response:
    """An error of ours, in the shape that OpenAI's clients read."""
    if isinstance(error, httpx.HTTPError):
        log_failure("proxy", error)
        status = 504 if isinstance(error, httpx.TimeoutException) else 502
        reason = f"The upstream did not answer in full ({type(error).__name__}); check that it is running."
        found = problem(status, "ModelError", reason)
    else:
        found = problem_for("proxy", error)
    told = json.loads(bytes(found.body))
    body = {"error": {"message": told["detail"], "type": told["error"], "param": None, "code": None}}
    headers = {name: value for name, value in found.headers.items() if not name.startswith("content-")}
    return Response(json.dumps(body), found.status_code, headers, "application/json")
