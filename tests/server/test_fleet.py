"""Two `mnemeter serve` processes on one PostgreSQL."""

import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import pytest

from mnemeter import Memory
from mnemeter.server.auth.keys import create_key, revoke_key


class Server:
    def __init__(self, stack, location, log, key):
        command = [sys.executable, "-m", "mnemeter", "serve", "--port", "0", "--db", location]
        self.log = log
        self.process = stack.enter_context(
            subprocess.Popen(
                [*command, "--embedder", "hashing"],
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
            )
        )
        stack.callback(self.process.kill)
        headers = {"Authorization": f"Bearer {key}"}
        self.client = stack.enter_context(httpx.Client(headers=headers, trust_env=False, timeout=60))

    def wait(self):
        for _ in range(1200):
            assert self.process.poll() is None, self.log.read_text()
            if address := re.search(r"http://127\.0\.0\.1:[1-9]\d*", self.log.read_text()):
                self.client.base_url = address[0]
                with suppress(httpx.ConnectError):
                    return self.client.get("/readyz").raise_for_status()
            time.sleep(0.05)
        pytest.fail(f"The server did not start: {self.log.read_text()}")

    def call(self, verb, headers=None, **arguments):
        return self.client.post(f"/v1/{verb}", json=arguments, headers=headers).raise_for_status().json()

    def recalled(self):
        return [hit["text"] for hit in self.call("recall", query="standup")]


@pytest.fixture
def fleet(postgres_url, tmp_path):
    with Memory(postgres_url, embedder="hashing") as memory, ExitStack() as stack:
        key = create_key(memory, tenant="acme", user="ada")[1]
        servers = [Server(stack, postgres_url, tmp_path / f"{name}.log", key) for name in "ab"]
        for server in servers:
            server.wait()
        yield memory, key, *servers


def test_writes_revisions_and_revocations_show_at_once(fleet):
    memory, key, one, other = fleet
    once = {"Idempotency-Key": "first"}
    saved = one.call("remember", once, text="The standup is at nine")
    assert other.call("remember", once, text="The standup is at nine") == saved
    assert one.recalled() == other.recalled() == ["The standup is at nine"]
    revised = other.call("supersede", id=saved["id"], text="The standup is at ten")
    assert one.recalled() == other.recalled() == ["The standup is at ten"]
    one.call("erase", id=revised["id"])
    assert other.recalled() == []
    revoke_key(memory, key)
    for server in (one, other):
        assert server.client.post("/v1/list", json={}).status_code == 401
        assert key not in server.log.read_text()
        assert "standup" not in server.log.read_text()


def test_killing_a_server_loses_nothing_acknowledged(fleet):
    *_, doomed, survivor = fleet
    acknowledged, busy = [], threading.Event()

    def write(writer):
        with suppress(httpx.TransportError):
            for number in count():
                acknowledged.append(doomed.call("remember", text=f"Note {writer} {number}")["id"])
                if len(acknowledged) >= 30:
                    busy.set()

    with ThreadPoolExecutor(3) as pool:
        writers = pool.map(write, range(3))
        busy.wait(60)
        doomed.process.kill()
        list(writers)
    assert len(acknowledged) >= 30
    assert {record["id"] for record in survivor.call("list", limit=10_000)["items"]} >= set(acknowledged)
    survivor.call("remember", text="The standup goes on")
    assert survivor.recalled()[0] == "The standup goes on"
