import asyncio
import json

import httpx
import pytest

from mnemeter import Memory
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput
from mnemeter.server.app import create_app
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.guards import require_safe_binding
from mnemeter.server.auth.keys import create_key

MEGABYTE = 1024 * 1024


@pytest.fixture
def memory():
    with Memory(":memory:", embedder="hashing") as opened:
        yield opened


def post(memory, content=b'{"text": "tea"}', **headers):
    """Calls the application in this process: no socket is opened, whatever the headers name."""

    async def send():
        transport = httpx.ASGITransport(create_app(memory, maintain_every=0))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8765") as client:
            sent = {"content-type": "application/json", **headers}
            return await client.post("/v1/remember", content=content, headers=sent)

    return asyncio.run(send())


def test_only_loopback_is_served_without_a_key(memory):
    gate = Gatekeeper(memory)
    for host in ("127.0.0.1", "::1", "localhost"):
        require_safe_binding(host, gate)
    for host in ("0.0.0.0", "::", "", "localhost.example"):
        with pytest.raises(InvalidInput, match="keys create"):
            require_safe_binding(host, gate)
    create_key(memory)
    require_safe_binding("0.0.0.0", gate)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "site.example"},
        {"host": "127.0.0.1.site.example:8765", "origin": "http://127.0.0.1.site.example:8765"},
        {"origin": "https://site.example"},
        {"origin": "http://127.0.0.1:3000"},
        {"origin": "null"},
    ],
)
def test_a_foreign_page_needs_a_key(memory, headers):
    assert post(memory, **headers).json()["error"] == "Forbidden"
    assert not memory.list().items
    assert post(memory, origin="http://127.0.0.1:8765").status_code == 200
    assert post(memory, **headers, authorization=f"Bearer {create_key(memory)[1]}").status_code == 200


@pytest.mark.parametrize(("headers", "most"), [({}, 12), ({"content-length": str(100 * MEGABYTE)}, 0)])
def test_an_oversized_body_is_not_read_to_its_end(memory, headers, most):
    taken = []

    async def chunks():
        for number in range(100):
            taken.append(number)
            yield b" " * MEGABYTE

    assert post(memory, chunks(), **headers).status_code == 413
    assert len(taken) == most


@pytest.mark.parametrize(
    "start", [b"", b'{"text": "a\\\\", "x": ', b'{"text": "\\"' + b"]" * 999 + b'", "x": ']
)
@pytest.mark.parametrize("depth", [100, 500_000])
def test_a_deep_body_is_refused_unparsed(memory, start, depth):
    reply = post(memory, start + b"[" * depth)  # not even JSON: a parser would say so instead
    assert reply.status_code == 400
    assert "nested over the limit" in reply.json()["detail"]


def test_another_encoding_cannot_hide_depth(memory):
    assert "UTF-8" in post(memory, '{"text": "tea"}'.encode("utf-16")).json()["detail"]


def test_brackets_in_text_and_the_librarys_own_depth_pass(memory):
    nested = "leaf"
    for _ in range(limits.JSON_DEPTH - 1):
        nested = {"in": nested}
    reply = post(memory, json.dumps({"text": '\\"' + "[{" * 500, "metadata": nested}).encode())
    assert reply.json()["metadata"] == nested
