"""The inspector's files. They hold no data, so they need no key; the page calls `/v1` with one."""

from importlib.resources import files
from pathlib import PurePath

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.inspector.lookups import lookup_routes

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # Trusted Types make the browser refuse any string that a script would have parsed as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def inspector_routes(gatekeeper: Gatekeeper) -> list[Route]:
    """One route for each file, so that no part of a request ever names a path on disk."""
    routes = [_fixed("/ui/", RedirectResponse("../ui"))]
    for file in (files(__name__) / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/ui" if file.name == "index.html" else f"/ui/{file.name}"
            routes.append(_fixed(path, Response(file.read_bytes(), headers=_HEADERS, media_type=media_type)))
    return routes + lookup_routes(gatekeeper)


def _fixed(path: str, response: Response) -> Route:
    async def answer(_: Request) -> Response:
        return response

    return Route(path, answer, include_in_schema=False)
