"""Reach a described service. A connection is a function from a call to the reply, as JSON or else text."""

from __future__ import annotations

import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, TextIO
from urllib.parse import quote

from mnemeter.evaluation.systems.services.description import Call, Description
from mnemeter.evaluation.systems.services.placeholders import Values, fill, fill_text
from mnemeter.model.errors import MnemeterError

if TYPE_CHECKING:
    from mcp import Client

Connection = Callable[[Call, Values], Any]


class ServiceError(MnemeterError):
    """The service cannot be reached, refused a call, or replied in another shape than its file says."""


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _filled(texts: dict[str, str], values: Values) -> dict[str, str]:
    return {name: fill_text(text, values) for name, text in texts.items()}


def _unreachable(error: BaseException, remedy: str) -> ServiceError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return ServiceError(f"The service did not answer ({type(error).__name__}: {error}). {remedy}")


@contextmanager
def over_http(service: Description, values: Values) -> Iterator[Connection]:
    import httpx

    def send(call: Call, values: Values) -> Any:
        path = fill_text(call.path or "", values, partial(quote, safe=""))
        try:
            request = client.build_request(call.method, path, json=fill(call.body, values))
            request.url = request.url.copy_merge_params(fill(call.params, values))
            response = client.send(request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _unreachable(error, "Check the url and the timeout, and that it is running.") from None
        if not response.is_success:
            raise ServiceError(f"{call.method} {call.path} got HTTP {response.status_code}: {response.text}")
        return _parsed(response.text)

    url, headers = fill_text(service.url or "", values), _filled(service.headers, values)
    with httpx.Client(base_url=url, headers=headers, timeout=service.timeout) as client:
        yield send


@asynccontextmanager
async def _mcp_client(service: Description, values: Values, log: TextIO) -> AsyncIterator[Client]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async with httpx2.AsyncClient(headers=_filled(service.headers, values), timeout=service.timeout) as http:
        if service.url:
            transport = streamable_http_client(fill_text(service.url, values), http_client=http)
        else:
            program, *arguments = (fill_text(word, values) for word in service.command)
            env = {**os.environ, **_filled(service.env, values)}
            transport = stdio_client(StdioServerParameters(command=program, args=arguments, env=env), log)
        async with Client(transport, read_timeout_seconds=service.timeout) as client:
            yield client


@contextmanager
def over_mcp(service: Description, values: Values) -> Iterator[Connection]:
    from anyio.from_thread import start_blocking_portal

    def send(call: Call, values: Values) -> Any:
        result = portal.call(client.call_tool, call.tool or "", fill(call.arguments, values))
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise ServiceError(f"The tool {call.tool} failed: {text}")
        return _parsed(text) if result.structured_content is None else result.structured_content

    with TemporaryFile("w+", errors="replace") as log, start_blocking_portal() as portal:
        try:
            with portal.wrap_async_context_manager(_mcp_client(service, values, log)) as client:
                yield send
        except Exception as error:
            log.seek(0)
            said = f" It wrote: {said}" if (said := "".join(log.readlines()[-5:]).strip()) else ""
            remedy = f"Check the {'url' if service.url else 'command'} and the timeout.{said}"
            raise _unreachable(error, remedy) from None
