"""`mnemeter ui`."""

import os
from typing import Annotated
from urllib.parse import urlencode

import typer

from mnemeter.cli.options import Shared, given, shared_options
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("ui")(ui)


@shared_options
def ui(
    options: Shared,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 0,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in your browser.")] = True,
) -> None:
    """Look inside a store in your browser: search, context, history and metrics."""
    import json
    import threading
    import webbrowser

    from mnemeter import Memory
    from mnemeter.server import running
    from mnemeter.server.app import create_app
    from mnemeter.store.location import is_server, resolve_location

    if is_server(resolve_location(options.db)):
        raise InvalidInput("A server has its own inspector; open /ui at its address in your browser.")
    with options.open():  # refuses a missing store or a bad scope before a browser opens
        fragment = _fragment(options)

    def announce(line: str) -> None:
        url = f"{line.split()[-1]}/ui{fragment}"
        print(
            json.dumps({"url": url}) if options.as_json else f"Ctrl+C stops the inspector at {url}",
            flush=True,
        )
        if browser:  # a terminal browser blocks until it exits
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    with Memory(options.db, embedder=options.embedder) as memory:
        admin_key = os.environ.get("MNEMETER_API_KEY") or None
        # Looking at a store must not prune or rewrite it.
        app = create_app(memory, admin_key=admin_key, maintain_every=0, extract_every=0)
        running.serve(app, port=port, announce=announce)


def _fragment(options: Shared) -> str:
    """The scope that the page starts in. Browsers send a fragment to no server."""
    scope = given(
        tenant=options.tenant,
        user=options.user,
        agent=options.agent,
        project=options.project,
        all_projects="on" if options.all_projects else None,
        max_sensitivity=options.max_sensitivity,
    )
    return f"#{urlencode(scope)}" if scope else ""
