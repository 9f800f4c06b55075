"""A gRPC server for one block, and what a client needs to speak to it. The harness comes through here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

# First, because it explains a missing extra.
from mnemeter.server.grpc.listener import GrpcServer, start_grpc

# isort: split
from mnemeter.api.memory import Memory
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.keys import create_key
from mnemeter.server.grpc.descriptors import SERVICE, Json, build, methods, unpack

__all__ = ["SERVICE", "GrpcServer", "Json", "build", "create_key", "methods", "serving_grpc", "unpack"]


@contextmanager
def serving_grpc(memory: Memory) -> Iterator[tuple[GrpcServer, str]]:
    """The server, on a free port of 127.0.0.1, and a new key to it."""
    _, key = create_key(memory)
    server = start_grpc(memory, Gatekeeper(memory, None), host="127.0.0.1", port=0, tls=None)
    try:
        yield server, key
    finally:
        server.stop(0)
