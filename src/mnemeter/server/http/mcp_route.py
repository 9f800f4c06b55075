"""MCP over streamable HTTP. It keeps no sessions, so every request is judged by its own key."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from anyio import to_thread
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from mnemeter.api.memory import Memory
from mnemeter.model import checks, forks, limits
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.keys import SCOPE_PARTS
from mnemeter.server.http.problems import problem_for

if TYPE_CHECKING:
    from mnemeter.integrations.mcp.server import Grant

_GRANT = "mnemeter.grant"
_PARAMETERS = (*SCOPE_PARTS, "max_sensitivity", "budget")


class McpRoute:
    def __init__(self, gatekeeper: Gatekeeper) -> None:
        self._gatekeeper = gatekeeper
        self._installed = find_spec("mcp") is not None
        self._handle: ASGIApp | None = None

    def routes(self) -> list[Route]:
        return [Route("/mcp", self, methods=["POST"], include_in_schema=False)] if self._installed else []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if not self._installed:
            yield
            return
        with forks.held_off():
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            from mnemeter.integrations.mcp.server import build_server

        # Host and Origin are OriginGuard's to check.
        manager = StreamableHTTPSessionManager(
            build_server(_granted),
            json_response=True,
            stateless=True,
            max_request_body_size=limits.REQUEST_BYTES,
        )
        async with manager.run():
            self._handle = manager.handle_request
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            grant = await to_thread.run_sync(self._grant, Request(scope))
            if self._handle is None:
                raise StoreError("MCP has not started; run the app with its lifespan.")
        except Exception as error:
            return await problem_for("mcp", error)(scope, receive, send)
        return await self._handle({**scope, _GRANT: grant}, receive, send)

    def _grant(self, request: Request) -> "Grant":
        from mnemeter.integrations.mcp.server import DEFAULT_BUDGET, checked_budget

        caller = self._gatekeeper.admit(request.headers.get("authorization"))
        claim = _parameters(request)
        budget = claim.pop("budget", str(DEFAULT_BUDGET))
        caller.view(claim, "recall")  # a scope beyond the key fails at the handshake

        def views(verb: str, *, all_projects: bool = False) -> Memory:
            return caller.view(claim, verb)

        return views, checked_budget(int(budget) if budget.isdecimal() and len(budget) < 10 else budget)


async def _granted(context: Any, _: object) -> "Grant":
    grant: Grant = context.request.scope[_GRANT]
    return grant


def _parameters(request: Request) -> dict[str, str]:
    query = request.query_params
    for name in query:
        checks.choice(name, "A parameter of /mcp", _PARAMETERS)
        if len(query.getlist(name)) > 1:
            raise InvalidInput(f"The URL gives {name} more than once; keep one.")
    if query.get("project") == "auto":
        raise InvalidInput("A server cannot see your folders; name the project, or use `mnemeter mcp`.")
    return dict(query)
