"""Open a store to a browser, an MCP client or the network."""

import json
import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from mnemeter.cli.options import (
    AsJson,
    Db,
    EmbedderName,
    Shared,
    given,
    shared_options,
)
from mnemeter.cli.output import (
    note,
    one_line,
    print_json,
    say,
)
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.server.auth.keys import Key

TITLE = "Serve"


@shared_options
def ui(
    options: Shared,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 0,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in your browser.")] = True,
) -> None:
    """Look inside a store in your browser: users, profiles, threads, search and tuning."""
    import threading
    import webbrowser

    from mnemeter import Memory
    from mnemeter.server import running
    from mnemeter.server.app import create_app
    from mnemeter.store.location import is_server, resolve_location

    if is_server(resolve_location(options.db)):
        raise InvalidInput("A server has its own inspector; open /ui at its address in your browser.")
    with options.open():  # refuses a missing store or a bad scope before a browser opens
        fragment = _fragment(options.with_project_named())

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


@shared_options
def mcp(
    options: Shared,
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="A reply's limit: 300 to 100,000.")] = 2000,
) -> None:
    """Serve memory tools to an MCP client over stdio. --project auto follows the client's folder."""
    if find_spec("mcp") is None:
        raise InvalidInput("MCP needs an extra; run: pip install 'mnemeter[mcp]'")
    from mnemeter.integrations.mcp.stdio import serve
    from mnemeter.model.scope import View
    from mnemeter.store.location import resolve_location

    # The store opens at the first call, but a wrong scope or an unfilled path should stop the launch.
    resolve_location(options.db)
    names = given(tenant=options.tenant, user=options.user, agent=options.agent, project=options.project)
    View().narrowed(**names, **given(max_sensitivity=options.max_sensitivity))
    if options.all_projects and options.project is not None:
        raise InvalidInput("Give --project or --all-projects, not both.")
    auto = options.project == "auto"
    fixed = replace(options, project=None) if auto else options
    serve(lambda: fixed.open(create=True), auto_project=auto, budget=budget)


def serve(
    db: Db = None,
    embedder: EmbedderName = None,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port and prints it.")] = 8765,
    grpc_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Also serve Membrane's gRPC protocol.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, not encrypted.")] = None,
    maintain_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Between maintenance runs. 0 turns them off.")
    ] = 3600,
    model: Annotated[
        str | None, typer.Option(help="openai:MODEL[@URL], which answers at /v1/threads/ID/runs.")
    ] = None,
    extractor: Annotated[
        str | None,
        typer.Option(help="openai:MODEL[@URL], which extracts facts. Default: MNEMETER_EXTRACTOR."),
    ] = None,
    extract_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Between extraction runs. 0 turns them off.")
    ] = 5,
    upstream: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OpenAI-compatible API, served with memory at /proxy/v1."),
    ] = None,
    proxy_budget: Annotated[
        int, typer.Option(metavar="TOKENS", help="The most context that the proxy adds to a request.")
    ] = 2000,
    proxy_strict: Annotated[
        bool, typer.Option("--proxy-strict", help="Fail a proxied request if memory fails.")
    ] = False,
) -> None:
    """Serve a store over HTTP. MNEMETER_API_KEY sets an administrator's key."""
    import logging

    from mnemeter import Memory
    from mnemeter.server import running
    from mnemeter.server.app import create_app

    if (tls_cert is None) != (tls_key is None):
        raise InvalidInput("TLS needs both --tls-cert and --tls-key.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("mnemeter.server").setLevel(logging.INFO)
    with Memory(db, embedder=embedder, extractor=extractor) as memory:
        admin_key = os.environ.get("MNEMETER_API_KEY") or None
        running.serve(
            create_app(
                memory,
                admin_key=admin_key,
                model=model,
                maintain_every=maintain_every,
                extract_every=extract_every,
                upstream=upstream,
                proxy_budget=proxy_budget,
                proxy_strict=proxy_strict,
            ),
            host=host,
            port=port,
            grpc_port=grpc_port,
            tls=(tls_cert, tls_key) if tls_cert and tls_key else None,
            announce=lambda line: print(line, flush=True),
        )


def create(
    name: Annotated[str | None, typer.Option(help="A reminder of what the key is for.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Its tenant. Left out: the default one.")] = None,
    user: Annotated[str | None, typer.Option(help="Its only user. Left out: any in the tenant.")] = None,
    agent: Annotated[list[str] | None, typer.Option(help="An agent it may use; repeatable.")] = None,
    project: Annotated[list[str] | None, typer.Option(help="A project it may use; repeatable.")] = None,
    max_sensitivity: Annotated[
        str, typer.Option(metavar="LEVEL", help="The highest it sees: public, low, medium, high or hyper.")
    ] = "hyper",
    read_only: Annotated[bool, typer.Option("--read-only", help="It cannot write.")] = False,
    shared: Annotated[
        list[str] | None,
        typer.Option(metavar="SCOPE", help="Another scope it reads, like user=team,project=x; repeatable."),
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Requests a second. Left out: no limit.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, once. From then on, servers on this store need a key."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import create_key

    scopes = [_scope(text) for text in shared or ()]
    if "auto" in (*(project or ()), *(scope.get("project") for scope in scopes)):
        raise InvalidInput("A key needs the project's own name, not auto; `mnemeter projects` lists them.")
    with Shared(db=db).open(create=True) as memory:
        key, secret = create_key(
            memory,
            name=name,
            tenant=tenant,
            user=user,
            agents=agent or None,
            projects=project or None,
            max_sensitivity=max_sensitivity,
            write=not read_only,
            shared=scopes,
            rate=rate,
        )
    if as_json:
        print_json(plain(key) | {"key": secret})
    else:
        say(secret)
        note(f"{_describe(key)}\nKeep the key now: only its hash is stored.")


def show(db: Db = None, as_json: AsJson = False) -> None:
    """List the keys and their rights, revoked ones included."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import list_keys

    with Shared(db=db).open() as memory:
        keys = list_keys(memory)
    if as_json:
        print_json([plain(key) for key in keys])
    elif keys:
        say("\n".join(map(_describe, keys)))
    else:
        note("No keys; make one with `mnemeter keys create`.")


def revoke(
    id: Annotated[str, typer.Argument(help="The key's id, or the key itself.")],
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a key. Every server refuses it from its next request."""
    from mnemeter.model.record import plain
    from mnemeter.server.auth.keys import revoke_key

    with Shared(db=db).open() as memory:
        key = revoke_key(memory, id)
    if as_json:
        print_json(plain(key))
    else:
        say(_describe(key))


def _scope(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    scope = {name.strip(): value.strip() for name, equals, value in pairs if equals}
    if len(scope) < len(pairs):
        raise InvalidInput(f"--shared {text!r} is not a scope; write it like user=team,project=handbook.")
    return scope


def _describe(key: "Key") -> str:
    rights = key.rights
    parts = [
        key.id,
        key.name,
        "revoked" if key.revoked_at else "read-write" if rights.write else "read-only",
        f"tenant={rights.tenant or '(default)'}",
        f"user={rights.user or '(any)'}",
        rights.agents and f"agents={','.join(rights.agents)}",
        rights.projects and f"projects={','.join(rights.projects)}",
        f"up to {rights.max_sensitivity}",
        rights.shared and f"shared scopes={len(rights.shared)}",
        rights.rate and f"{rights.rate:g}/s",
    ]
    return "  ".join(one_line(str(part)) for part in parts if part)


keys = typer.Typer(help="Make, list and revoke the keys that a server accepts.", no_args_is_help=True)
keys.command("create")(create)
keys.command("list")(show)
keys.command("revoke")(revoke)


COMMANDS = {
    "ui": ui,
    "mcp": mcp,
    "serve": serve,
    "keys": keys,
}
