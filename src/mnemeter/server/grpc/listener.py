"""The gRPC server: binding, authentication, status codes and health."""

from __future__ import annotations

import logging
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnemeter.api.memory import Memory
from mnemeter.model import errors, limits
from mnemeter.server.auth.access import Caller, Gatekeeper
from mnemeter.server.auth.guards import require_safe_binding

try:
    import grpc
    from google.protobuf.message import DecodeError
    from grpc_health.v1 import health, health_pb2, health_pb2_grpc
except ImportError as missing:
    raise errors.InvalidInput("gRPC needs an extra; run: pip install 'mnemeter[grpc]'") from missing

from mnemeter.server.grpc import changes, retrieval
from mnemeter.server.grpc.descriptors import SERVICE, Json, methods

_log = logging.getLogger("mnemeter.server.membrane.service")  # as released

_WORKERS = 16
# A status message travels in a header, and clients refuse headers above 8 KiB.
_DETAIL_CHARACTERS = 500
_CALLS: dict[str, Callable[[Caller, Any], Json]] = {
    "CaptureMemory": changes.capture_memory,
    "RetrieveGraph": retrieval.retrieve_graph,
    "RetrieveByID": retrieval.retrieve_by_id,
    "Supersede": changes.supersede,
    "Fork": changes.fork,
    "Retract": changes.retract,
    "Merge": changes.merge,
    "Reinforce": changes.reinforce,
    "Penalize": changes.penalize,
    "GetMetrics": retrieval.get_metrics,
    "Contest": changes.contest,
}
_CODES: dict[type[Exception], grpc.StatusCode] = {
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.RateLimited: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    DecodeError: grpc.StatusCode.INVALID_ARGUMENT,
    changes.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.Conflict: grpc.StatusCode.FAILED_PRECONDITION,
}


@dataclass(frozen=True, slots=True)
class GrpcServer:
    port: int
    _server: grpc.Server
    _health: Any
    _workers: ThreadPoolExecutor

    def stop(self, grace_seconds: float = 5) -> None:
        """Refuse new calls, and return once those under way have ended."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_seconds).wait()
        self._workers.shutdown()


def start_grpc(
    memory: Memory,
    gatekeeper: Gatekeeper,
    *,
    host: str = "127.0.0.1",
    port: int = 9090,
    tls: tuple[Path, Path] | None = None,
) -> GrpcServer:
    """Serve in background threads. `tls` is a certificate and its key, and port 0 picks a free one."""
    del memory  # a call reaches the store only through the views that its key is given
    require_safe_binding(host, gatekeeper)
    workers = ThreadPoolExecutor(_WORKERS, thread_name_prefix="mnemeter-grpc")
    # By default a second server would share the port, and silently take half the calls.
    options = [("grpc.max_receive_message_length", limits.REQUEST_BYTES), ("grpc.so_reuseport", 0)]
    handlers = {name: _handler(gatekeeper, name, *classes) for name, classes in methods().items()}
    server = grpc.server(workers, [grpc.method_handlers_generic_handler(SERVICE, handlers)], options=options)
    status = _Health(gatekeeper)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    bound = _bind(server, f"[{host}]:{port}" if ":" in host else f"{host}:{port}", tls)
    server.start()
    return GrpcServer(bound, server, status, workers)


class _Health(health.HealthServicer):  # type: ignore[misc]
    def __init__(self, gatekeeper: Gatekeeper) -> None:
        super().__init__()
        self._gatekeeper = gatekeeper
        self.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)

    def Check(self, request: Any, context: grpc.ServicerContext) -> Any:
        with _status_codes("Check", context):
            _admit(self._gatekeeper, context)
        return super().Check(request, context)


def _handler(gatekeeper: Gatekeeper, name: str, request: Any, response: Any) -> Any:
    def handle(body: bytes, context: grpc.ServicerContext) -> Any:
        with _status_codes(name, context):
            caller = _admit(gatekeeper, context)  # first, so that a stranger's bytes are never parsed
            return response(**_CALLS[name](caller, request.FromString(body))).SerializeToString()

    return grpc.unary_unary_rpc_method_handler(handle)


def _admit(gatekeeper: Gatekeeper, context: grpc.ServicerContext) -> Caller:
    given = (str(value) for name, value in context.invocation_metadata() if name == "authorization")
    return gatekeeper.admit(next(given, None))


@contextmanager
def _status_codes(name: str, context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for kind, code in _CODES.items():
            if isinstance(error, kind):
                context.abort(code, str(error)[:_DETAIL_CHARACTERS])
        # Its message may quote SQL or a memory, so neither the caller nor the log gets it.
        _log.error("gRPC %s failed with %s", name, type(error).__name__)
        context.abort(grpc.StatusCode.INTERNAL, "The server could not finish the call; see its log.")


def _bind(server: grpc.Server, address: str, tls: tuple[Path, Path] | None) -> int:
    try:
        if tls is None:
            return server.add_insecure_port(address)
        return server.add_secure_port(address, _credentials(*tls))
    except RuntimeError:
        raise errors.InvalidInput(f"gRPC cannot listen on {address}; choose another port or host.") from None


def _credentials(certificate: Path, key: Path) -> grpc.ServerCredentials:
    try:
        # gRPC would report a bad pair as a failure to bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        return grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    except OSError as error:
        raise errors.InvalidInput(
            f"TLS cannot use {certificate} and {key} ({error}); give a PEM certificate and its plain key."
        ) from None
