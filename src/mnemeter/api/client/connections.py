"""Kept-alive connections to one server. `http.client` is used directly, since every recall pays for it."""

import ssl
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.store.database import CLOSED

_CONNECT_SECONDS = 5.0
_REPLY_SECONDS = 900.0  # the largest batch of messages is minutes of encoding


class Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Connections:
    """Each thread borrows a connection for one request, so there are as many as ever ran at once."""

    def __init__(self, url: str) -> None:
        """Errors here never repeat the address, because it may hold a key."""
        try:
            parts = urlsplit(url.strip())
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            host, port = "", 0
        if not host or port == 0 or not host.isprintable() or " " in host:
            raise InvalidInput("A server's address must look like http://HOST:PORT or https://HOST.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InvalidInput(
                "A server's address cannot hold a password or a query; "
                "give the key as api_key or in MNEMETER_API_KEY."
            )
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._host, self._port = host, port or (443 if self._tls else 80)
        self._prefix = quote(parts.path.rstrip("/").removesuffix("/v1"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._idle: deque[HTTPConnection] = deque()
        self._closed = False
        forks.renew_in_child(self, Connections._drop_idle)  # they are the parent's

    def post(self, path: str, body: bytes, headers: Mapping[str, str], *, fresh: bool) -> Reply:
        connection = self._borrow(fresh)
        try:
            # A server may refuse a body and hang up before all of it is sent. Its reply says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request("POST", self._prefix + path, body, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.getheader("Retry-After", ""), response.read())
        except BaseException:
            connection.close()
            raise
        if connection.sock is not None:
            self._idle.append(connection)
        if self._closed:
            self._drop_idle()
        return reply

    def close(self) -> None:
        self._closed = True
        self._drop_idle()

    def _borrow(self, fresh: bool) -> HTTPConnection:
        if self._closed:
            raise StoreError(CLOSED)
        if fresh:  # after one connection failed, the others are suspect
            self._drop_idle()
            return self._connect()
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _connect(self) -> HTTPConnection:
        connection = (
            HTTPSConnection(self._host, self._port, timeout=_CONNECT_SECONDS, context=self._tls)
            if self._tls
            else HTTPConnection(self._host, self._port, timeout=_CONNECT_SECONDS)
        )
        with forks.held_off():  # the resolver and TLS take locks of their own
            connection.connect()
        connection.sock.settimeout(_REPLY_SECONDS)
        return connection

    def _drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
