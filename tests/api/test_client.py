"""What is particular to the client. The conformance suite checks its verbs."""

import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import BaseModel

from mnemeter import Conflict, Decay, InvalidInput, Memory, RateLimited, StoreError, Unauthenticated, reindex
from mnemeter.api.client import calling
from mnemeter.server.app import create_app
from mnemeter.server.http.problems import problem_for
from mnemeter.server.running import serving
from mnemeter.store.service import claim_request


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(calling, "_FIRST_WAIT_SECONDS", 0)
    monkeypatch.delenv("MNEMETER_API_KEY", raising=False)


@pytest.fixture
def local(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="hashing") as memory:
        yield memory


@pytest.fixture
def address(local):
    with serving(create_app(local, maintain_every=0)) as url:
        yield url


@pytest.fixture
def remote(address):
    with Memory(address) as memory:
        yield memory


@contextmanager
def scripted(answer):
    """A server that replies with `answer(path, headers, body)`, or hangs up when that is None."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if reply := answer(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))):
                self.send_response(reply[0])
                self.send_header("Retry-After", "7" if reply[0] == 429 else "0")
                self.end_headers()
                self.wfile.write(reply[1])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with Memory(f"http://127.0.0.1:{server.server_port}") as memory:
                yield memory
        finally:
            server.shutdown()


def test_a_write_whose_reply_is_lost_happens_once(local, address):
    record, statuses = local.remember("note"), []

    def lose_first_reply(path, headers, body):
        upstream = HTTPConnection(address.removeprefix("http://"))
        upstream.request("POST", path, body, dict(headers))
        response = upstream.getresponse()
        statuses.append(response.status)
        reply = response.status, response.read()
        upstream.close()
        return reply if len(statuses) > 1 else None

    with scripted(lose_first_reply) as memory:
        variant = memory.fork(record.id, "variant")
    assert statuses == [200, 200]
    assert [each.id for each in local.list()] == [variant.id, record.id]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"<html>"), "not a mnemeter"),
        ((200, b'{"ok": true}'), "not a mnemeter"),
        ((404, b'{"detail": "Not Found"}'), "not a mnemeter"),
        ((503, b"busy"), "unavailable"),
        (None, "may or may not"),
    ],
)
def test_a_strange_server_is_named(reply, message):
    with scripted(lambda *_: reply) as memory, pytest.raises(StoreError, match=message):
        memory.remember("note")


def test_a_write_that_is_still_running_is_asked_for_again(local):
    database, keys = local._engine.database, []

    def finish_late(_path, headers, _body):
        keys.append(headers["Idempotency-Key"])
        try:
            claim_request(database, "caller", keys[-1], "erase", 0)
        except Conflict as error:
            return (409, problem_for("erase", error).body) if len(keys) == 2 else (200, b"1")
        return None

    with scripted(finish_late) as memory:
        assert memory.erase("id") == 1
    assert keys == keys[:1] * 3


@pytest.mark.parametrize(
    ("status", "problem", "attempts"),
    [
        (409, {"error": "Conflict", "detail": "reworded", "retryable": True}, 4),
        (409, {"error": "Conflict", "detail": "Idempotency-Key is still running"}, 1),
        (503, {"error": "StoreError", "detail": "down"}, 1),
        (503, {"error": "a proxy's own words"}, 4),
    ],
)
def test_retries_follow_fields_and_not_wording(status, problem, attempts):
    paths = []

    def refuse(path, *_):
        paths.append(path)
        return status, json.dumps(problem).encode()

    with scripted(refuse) as memory, pytest.raises((Conflict, StoreError)):
        memory.erase("id")
    assert len(paths) == attempts


def test_a_rate_limit_says_how_long_to_wait():
    reply = 429, b'{"error": "RateLimited", "detail": "wait"}'
    with scripted(lambda *_: reply) as memory, pytest.raises(RateLimited) as caught:
        memory.recall("note")
    assert caught.value.retry_after == 7


def test_a_server_that_is_down_is_named():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        memory = Memory(f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(StoreError, match=r"did not answer.*mnemeter serve"):
            memory.remember("note")


def test_the_key_is_the_argument_or_else_the_variable(local, monkeypatch):
    key = "k" * 40
    with serving(create_app(local, admin_key=key, maintain_every=0)) as url:
        monkeypatch.setenv("MNEMETER_API_KEY", f"{key}\n")
        with Memory(url) as known, Memory(url, api_key="wrong") as unknown:
            assert known.recall("note") == []
            with pytest.raises(Unauthenticated):
                unknown.recall("note")


@pytest.mark.parametrize(
    "options",
    [{"embedder": "hashing"}, {"clock": datetime.now}, {"count_recalls": False}, {"api_key": "a\nb"}],
)
def test_options_that_cannot_apply_are_refused(address, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        Memory(address, **options)


@pytest.mark.parametrize("url", ["http://", "http://127.0.0.1:secret", "http://me:secret@127.0.0.1"])
def test_a_bad_address_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidInput, match="address") as caught:
        Memory(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"at": datetime.fromisoformat("2026-01-01")},
        {"text": "a\ud800"},
        {"text": b"note"},
        {"sensitivity": "secret"},
        {"type": "fact"},
        {"text": datetime(2026, 1, 1, tzinfo=UTC)},
        {"metadata": {1: "one"}},
        {"metadata": {"x": float("nan")}},
        {"metadata": {"x": datetime(2026, 1, 1, tzinfo=UTC)}},
        {"decay": {"floor": 0.5}},
    ],
)
def test_what_json_cannot_carry_gets_the_librarys_error(local, remote, arguments):
    messages = set()
    for memory in (local, remote):
        with pytest.raises(InvalidInput) as caught:
            memory.remember(**{"text": "note"} | arguments)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_generators_sets_and_sdk_objects_are_carried(local, remote):
    class Said(BaseModel):
        role: str = "assistant"
        content: str

    turns = remote.add_messages((Said(content=text) for text in ("one", "two")), thread="t")
    notes = remote.remember_many(iter([{"text": "note", "tags": {"a"}, "decay": Decay(floor=0.5)}]))
    assert [local.get(record.id) for record in turns + notes] == turns + notes
    assert ([turn.text for turn in turns], notes[0].tags, notes[0].decay.floor) == (
        ["one", "two"],
        ("a",),
        0.5,
    )


def test_threads_share_a_client_and_its_connections(local):
    app, ports = create_app(local, maintain_every=0), []

    async def watched(scope, receive, send):
        if scope["type"] == "http":
            ports.append(scope["client"][1])
        await app(scope, receive, send)

    texts = [f"note {n}" for n in range(40)]
    with serving(watched) as url, Memory(url) as memory, ThreadPoolExecutor(4) as pool:
        assert [record.text for record in pool.map(memory.remember, texts)] == texts
    assert len(ports) == 40
    assert len(set(ports)) <= 4


def test_what_needs_the_database_says_so(address, remote):
    with pytest.raises(InvalidInput, match="database itself"):
        reindex(address)
    with pytest.raises(InvalidInput, match="database itself"):
        create_app(remote).state.gatekeeper.admit(None)


def test_the_command_line_takes_an_address(address):
    def run(*words):
        command = [sys.executable, "-m", "mnemeter", *words, "--db", address]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run("remember", "Ada likes tea", "--user", "ada").returncode == 0
    assert "Ada likes tea" in json.dumps(json.loads(run("recall", "tea", "--user", "ada", "--json").stdout))
    assert "database itself" in run("doctor").stderr
