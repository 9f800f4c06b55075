"""What the page needs and no verb tells. These routes take a key as `/v1` does, but are not public API."""

from collections.abc import Callable
from typing import Any

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mnemeter.api.hosting import changes_in
from mnemeter.model.errors import Forbidden
from mnemeter.model.record import plain
from mnemeter.server.auth.access import Caller, Gatekeeper
from mnemeter.server.http import wire

Lookup = Callable[[Caller, dict[str, Any]], object]


def lookup_routes(gatekeeper: Gatekeeper) -> list[Route]:
    def route(path: str, lookup: Lookup) -> Route:
        def answer(authorization: str | None, body: bytes) -> str:
            return wire.encode(lookup(gatekeeper.admit(authorization), wire.parse_body(body)))

        async def endpoint(request: Request) -> Response:
            text = await to_thread.run_sync(
                answer, request.headers.get("authorization"), await request.body()
            )
            return Response(text, media_type="application/json")

        return Route(path, endpoint, methods=["POST"], include_in_schema=False)

    return [route("/ui/rights", _rights), route("/ui/changes", _changes)]


def _rights(caller: Caller, _: dict[str, Any]) -> object:
    """The caller's own, so that the page offers only what would be allowed."""
    try:
        caller.view({}, "tune")
    except Forbidden:
        return plain(caller.rights) | {"governs": False}
    return plain(caller.rights) | {"governs": True}


def _changes(caller: Caller, body: dict[str, Any]) -> object:
    return [
        {"earlier": earlier._asdict(), "later": later and later._asdict(), "how": how}
        for earlier, later, how in changes_in(caller.view(body.get("scope"), "profile"), body.get("ids"))
    ]
