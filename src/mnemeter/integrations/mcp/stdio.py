"""Serving one client over standard input and output."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from anyio import to_thread
from mcp import MCPError, types
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mnemeter.api.memory import Memory
from mnemeter.integrations.mcp.server import Grant, Request, build_server, checked_budget
from mnemeter.integrations.workspace import Workspace, client_folder, find_workspace, project_view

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
        self._workspace: Workspace | None = None
        self._by_chance = False
        """The folder is only where the server was started, and is in no repository."""
        self._memory: Memory | None = None
        self._opening = threading.Lock()

    async def grant(
        self, request: Request, params: types.CallToolRequestParams
    ) -> Grant | types.InputRequiredResult:
        if self._undecided:
            if (folder := client_folder()) is None:
                if (roots := await _roots(request, params)) is None:
                    return types.InputRequiredResult(input_requests={_ROOTS: types.ListRootsRequest()})
                local = (root.path for root in map(urlsplit, roots) if root.scheme == "file")
                folder = next((Path(url2pathname(path)) for path in local), None)
            workspace = await to_thread.run_sync(find_workspace, folder or Path.cwd())
            if self._undecided:  # a concurrent call may have decided meanwhile
                self._workspace, self._undecided = workspace, False
                self._by_chance = folder is None and not workspace.is_repository
        return self._view, self._budget

    def _view(self, verb: str, *, all_projects: bool = False) -> Memory:
        with self._opening:
            if self._memory is None:
                self._memory = self._open_store()
        memory, workspace = self._memory, self._workspace
        if all_projects or workspace is None:
            return memory
        if self._by_chance and workspace.identity not in memory.repositories().values():
            return memory
        return project_view(memory, workspace, writing=verb == "remember")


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
