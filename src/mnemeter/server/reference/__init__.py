"""The page at /docs. It is drawn from /openapi.json, and loads nothing from another host."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route


def reference_route() -> Route:
    page, script, style = (
        (files(__name__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "js", "css")
    )
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    whole = page.replace("/* page.css */", style).replace("/* page.js */", script)

    async def answer(_: Request) -> Response:
        return HTMLResponse(whole, headers={"Content-Security-Policy": policy})

    return Route("/docs", answer, include_in_schema=False)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
