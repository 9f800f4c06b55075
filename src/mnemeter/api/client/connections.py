"""Kept-alive connections to one server."""

import ssl
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from urllib.parse import quote, urlsplit

import httpx

from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.store.database import CLOSED

_TIMEOUT = httpx.Timeout(900, connect=5).as_dict()  # the largest batch of messages is minutes of encoding
_NO_LIMITS = httpx.Limits(keepalive_expiry=None)
_BAD_ADDRESS = "A server's address must look like http://HOST:PORT or https://HOST."
_CONNECTING = ("connection.connect_tcp", "connection.start_tls")


class Connections:
    """httpx's bare transport: its client adds cookies, proxies and a log line to every call."""

    def __init__(self, url: str) -> None:
        """Errors here never repeat the address, because it may hold a key."""
        try:
            parts = urlsplit(url.strip())
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            host, port = "", 0
        if not host or port == 0 or not host.isprintable() or " " in host:
            raise InvalidInput(_BAD_ADDRESS)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InvalidInput(
                "A server's address cannot hold a password or a query; "
                "give the key as api_key or in MNEMETER_API_KEY."
            )
        # Loading the authorities is slow, so plain HTTP gets a context that trusts none.
        secure = parts.scheme == "https"
        self._tls = ssl.create_default_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        prefix = quote(parts.path.rstrip("/").removesuffix("/v1"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{prefix}"
        try:
            base = httpx.URL(scheme=parts.scheme, host=host, port=port, path=prefix)
        except (httpx.InvalidURL, ValueError):
            raise InvalidInput(_BAD_ADDRESS) from None
        self._address = cache(lambda path: httpx.URL(f"{base}{path}"))
        self._closed = False
        self._renew()
        forks.renew_in_child(self, Connections._renew)  # the open connections are the parent's

    def post(self, path: str, body: bytes, headers: Mapping[str, str]) -> httpx.Response:
        if self._closed:
            raise StoreError(CLOSED)
        with ExitStack() as connecting:

            def trace(event: str, _: object) -> None:
                """The resolver and TLS take locks of their own, which a fork must not copy."""
                if event.startswith(_CONNECTING):
                    connecting.close()
                    if event.endswith(".started"):
                        connecting.enter_context(forks.held_off())

            extensions = {"timeout": _TIMEOUT, "trace": trace}
            request = httpx.Request(
                "POST", self._address(path), content=body, headers=headers, extensions=extensions
            )
            response = self._transport.handle_request(request)
        response.request = request
        response.read()
        return response

    def close(self) -> None:
        self._closed = True
        self._transport.close()

    def _renew(self) -> None:
        self._transport = httpx.HTTPTransport(verify=self._tls, limits=_NO_LIMITS)
