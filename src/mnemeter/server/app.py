"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from mnemeter.api.memory import Memory
from mnemeter.model import checks
from mnemeter.model.errors import MnemeterError
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.guards import BodyGuard, OriginGuard
from mnemeter.server.background import extracting, maintaining
from mnemeter.server.http.gateway import GatewayApi, Model
from mnemeter.server.http.mcp_route import McpRoute
from mnemeter.server.http.problems import problem, problem_for
from mnemeter.server.inspector import inspector_routes
from mnemeter.server.reference import reference_route

_YEAR_SECONDS = 365 * 24 * 3600


def create_app(
    memory: Memory,
    *,
    admin_key: str | None = None,
    model: str | Model | None = None,
    maintain_every: float = 3600,
    extract_every: float = 5,
    upstream: str | None = None,
    proxy_budget: int = 2000,
    proxy_strict: bool = False,
) -> FastAPI:
    """An app that serves `memory`, which stays the caller's to close. An interval of 0 means never.

    The gateway's `model` is `openai:MODEL[@URL]`, or a function from a list of messages to the reply's text.
    """
    every = checks.number(maintain_every, "maintain_every, in seconds,", 0, _YEAR_SECONDS)
    pause = checks.number(extract_every, "extract_every, in seconds,", 0, _YEAR_SECONDS)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        background = ExitStack()
        background.callback(api.close)
        background.enter_context(maintaining(memory, every))
        background.enter_context(extracting(memory, pause))
        try:
            async with mcp.running():
                yield
        finally:
            await to_thread.run_sync(background.close)
            if proxy:
                await proxy.close()

    # FastAPI's documentation pages load scripts from other hosts.
    app = FastAPI(
        title="mnemeter",
        version=version("mnemeter"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.memory = memory
    app.state.gatekeeper = gatekeeper = Gatekeeper(memory, admin_key)
    api = GatewayApi(memory, gatekeeper, model)
    app.router.routes.extend(api.routes())
    proxy = None
    if upstream is not None:
        from mnemeter.server.http.proxy import ChatProxy

        proxy = ChatProxy(upstream, gatekeeper, budget=proxy_budget, strict=proxy_strict)
        app.router.routes.extend(proxy.routes())
        api.latencies.registry.register(proxy)
    app.router.routes.extend(inspector_routes(gatekeeper))
    app.router.routes.append(reference_route())
    mcp = McpRoute(gatekeeper)
    app.router.routes.extend(mcp.routes())
    _document(app, api)
    app.add_exception_handler(HTTPException, _as_problem)
    app.add_exception_handler(MnemeterError, _as_problem)
    app.add_middleware(BodyGuard)
    app.add_middleware(OriginGuard, gatekeeper)
    return app


def _document(app: FastAPI, api: GatewayApi) -> None:
    """Add our plain routes to what FastAPI says of the routers that are included later."""
    of_routers = app.openapi

    @cache
    def document() -> dict[str, Any]:
        found = of_routers()
        paths, components = api.describe()
        found["paths"] |= paths
        for kind, named in components.items():
            found.setdefault("components", {}).setdefault(kind, {}).update(named)
        return found

    app.openapi = document  # type: ignore[method-assign]


async def _as_problem(_: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return problem_for("request", error)
    name = "NotFound" if error.status_code == 404 else "InvalidInput"
    return problem(
        error.status_code, name, f"{error.detail}; /docs and /openapi.json list the routes.", error.headers
    )
