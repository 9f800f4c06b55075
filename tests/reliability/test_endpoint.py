"""An embedding endpoint that goes wrong under a store that already holds records."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from reliability.intact import assert_intact

from mnemeter import EmbedderError, Memory
from mnemeter.embedding import hosted

KEPT = "The spare key is under the blue pot."


def vectors(vector):
    return lambda texts: (200, json.dumps({"data": [{"embedding": vector} for _ in texts]}))


HEALTHY = vectors([0.5] * 8)
FAULTS = {
    "silence": (lambda texts: None, "did not answer"),
    "429": (lambda texts: (429, "slow down"), "HTTP 429.*Try again later"),
    "500": (lambda texts: (500, "oops"), "HTTP 500"),
    "a web page": (lambda texts: (200, "<html>Sign in</html>"), "OpenAI-compatible"),
    "no vectors": (lambda texts: HEALTHY([]), "one embedding for each"),
    "words": (vectors(["a"] * 8), "lists of numbers"),
    "NaN": (vectors([float("nan")] * 8), "NaN"),
    "another size": (vectors([0.5] * 5), "size"),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = self.server.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"])
        if reply is None:
            self.rfile.read()  # until the client gives up
            return
        self.send_response(reply[0])
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(hosted, "_TIMEOUT_SECONDS", 1.0)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply = HEALTHY
        server.embedder = f"openai:model@http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_endpoint_changes_nothing(location, server, fault):
    with Memory(location, embedder=server.embedder) as memory:
        kept = memory.remember(KEPT)
    server.reply, message = FAULTS[fault]
    with Memory(location, embedder=server.embedder) as memory:
        with pytest.raises(EmbedderError, match=message):
            memory.supersede(kept.id, "The key has moved.")
        with pytest.raises(EmbedderError, match=message):
            memory.recall("Where is the key?")
    server.reply = HEALTHY
    assert_intact(location, [KEPT])


def test_a_failure_late_in_a_batch_stores_none_of_it(location, server):
    messages = [{"role": "user", "content": f"turn {number}"} for number in range(100)]
    server.reply = lambda texts: (429, "") if "turn 99" in texts[-1] else HEALTHY(texts)
    with Memory(location, embedder=server.embedder) as memory:
        with pytest.raises(EmbedderError, match="429"):
            memory.add_messages(messages, thread="talk")
        assert not memory.list(retired=True)
        server.reply = HEALTHY
        assert len(memory.add_messages(messages, thread="talk")) == 100
