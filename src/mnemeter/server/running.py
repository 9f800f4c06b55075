"""Running an app under uvicorn: in the foreground until a signal, or in a thread for a block."""

import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.server.auth.guards import require_safe_binding

Tls = tuple[Path, Path]
"""A certificate chain and its private key, in PEM."""

DRAIN_SECONDS = 25  # under the 30 that orchestrators allow before they kill
_KEEP_ALIVE_SECONDS = 75  # above clients' idle limits, so that none reuses a connection as it closes


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, on_start: Callable[[], object], tls: Tls | None = None) -> None:
        certificate, key = tls or (None, None)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # paths and queries name users and projects
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        super().__init__(config)
        self._on_start = on_start

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()


def serve(
    app: FastAPI,
    *,
    host: str = "127.0.0.1",
    port: int,
    grpc_port: int | None = None,
    tls: Tls | None = None,
    announce: Callable[[str], object] = print,
) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight. Call it on the main thread."""
    require_safe_binding(host, app.state.gatekeeper)
    if tls:
        _require_usable(tls)
    address = f"[{host}]" if ":" in host else host
    with _listen(host, port) as listener, ExitStack() as cleanup:
        lines = [f"Serving HTTP on {'https' if tls else 'http'}://{address}:{listener.getsockname()[1]}"]
        if grpc_port is not None:
            lines.append(f"Serving gRPC on {address}:{_start_grpc(app, host, grpc_port, tls, cleanup)}")
        server = _Server(app, lambda: [announce(line) for line in lines], tls)
        # After draining, uvicorn raises the signal again; by default that would skip closing the store.
        cleanup.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, server.handle_exit))
        server.run([listener])


@contextmanager
def serving(app: ASGIApp) -> Iterator[str]:
    """Serve on a free loopback port while the block runs, and give the base URL."""
    settled = threading.Event()
    server = _Server(app, settled.set)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            settled.set()

    with _listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=run, name="mnemeter-http", daemon=True)
        thread.start()
        try:
            settled.wait()
            if not server.started:
                raise MnemeterError("The server did not start; its log gives the cause.")
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _start_grpc(app: FastAPI, host: str, port: int, tls: Tls | None, cleanup: ExitStack) -> int:
    try:
        from mnemeter.server.grpc.listener import start_grpc
    except ModuleNotFoundError:
        raise InvalidInput("--grpc-port needs the grpc extra: pip install 'mnemeter[grpc]'.") from None
    server = start_grpc(app.state.memory, app.state.gatekeeper, host=host, port=port, tls=tls)
    cleanup.callback(server.stop, DRAIN_SECONDS)
    return server.port


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InvalidInput(
            f"Cannot listen on {host}:{port} ({error}); choose another host or port."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for the ACK of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _require_usable(tls: Tls) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*tls, password="")
    except OSError as error:
        raise InvalidInput(
            f"Cannot use {tls[0]} and {tls[1]} for TLS ({error.strerror}); "
            "give a PEM certificate and its unencrypted key."
        ) from None
