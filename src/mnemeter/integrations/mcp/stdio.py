"""Serving one client over standard input and output."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

import anyio
from anyio import to_thread
from mcp import MCPError, types
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mnemeter.api.memory import Memory
from mnemeter.integrations.mcp.server import Grant, Request, build_server, checked_budget
from mnemeter.integrations.mcp.workspace import detect_project

Opener = Callable[[], AbstractContextManager[Memory]]

_ROOTS = "roots"
_ROOTS_WAIT_SECONDS = 5


def serve(opener: Opener, *, auto_project: bool, budget: int) -> None:
    """Serve until the client hangs up. The first call opens the store, so the handshake never waits."""
    with ExitStack() as closing:
        session = _Session(lambda: closing.enter_context(opener()), auto_project, checked_budget(budget))
        server = build_server(session.grant, choose_project=auto_project)

        async def run() -> None:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

        anyio.run(run)


class _Session:
    def __init__(self, open_store: Callable[[], Memory], auto_project: bool, budget: int) -> None:
        self._open_store = open_store
        self._budget = budget
        self._undecided = auto_project
        self._project: str | None = None
        self._memory: Memory | None = None
        self._opening = threading.Lock()

    async def grant(
        self, request: Request, params: types.CallToolRequestParams
    ) -> Grant | types.InputRequiredResult:
        if self._undecided:
            roots = await _roots(request, params)
            if roots is None:
                return types.InputRequiredResult(input_requests={_ROOTS: types.ListRootsRequest()})
            project = await to_thread.run_sync(detect_project, roots, Path.cwd())
            if self._undecided:  # a concurrent call may have decided meanwhile
                self._project, self._undecided = project, False
        return self._view, self._budget

    def _view(self, verb: str, *, all_projects: bool = False) -> Memory:
        with self._opening:
            if self._memory is None:
                self._memory = self._open_store()
        if all_projects or self._project is None:
            return self._memory
        return self._memory.scope(project=self._project)


async def _roots(request: Request, params: types.CallToolRequestParams) -> list[str] | None:
    """None if the client must send the call again with them, as protocols since 2026 have it."""
    capabilities = request.session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return []
    answer: object = None
    if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if params.input_responses is None:
            return None
        answer = params.input_responses.get(_ROOTS)
    else:
        with anyio.move_on_after(_ROOTS_WAIT_SECONDS), suppress(MCPError, ValueError):
            answer = await request.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
    return [str(root.uri) for root in answer.roots] if isinstance(answer, types.ListRootsResult) else []
