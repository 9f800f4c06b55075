"""`mnemeter serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mnemeter.cli.options import Db, EmbedderName
from mnemeter.model.errors import InvalidInput


def register(app: typer.Typer) -> None:
    app.command("serve")(serve)


def serve(
    db: Db = None,
    embedder: EmbedderName = None,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port and prints it.")] = 8765,
    grpc_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Also serve Membrane's gRPC protocol.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key.")] = None,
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
            ),
            host=host,
            port=port,
            grpc_port=grpc_port,
            tls=(tls_cert, tls_key) if tls_cert and tls_key else None,
            announce=lambda line: print(line, flush=True),
        )
