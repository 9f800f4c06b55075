"""A chat endpoint on loopback that follows a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class ScriptedChat(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **sent})
        reply = self.server.script.pop(0)
        if not isinstance(reply, tuple):
            reply = 200, json.dumps({"choices": [{"message": {"content": reply}}]})
        self.send_response_only(reply[0])
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(reply[1].encode())


@pytest.fixture
def chat_server(monkeypatch):
    """Each entry of `script` is a message's content, or a status and a raw body."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), ScriptedChat) as server:
        server.requests, server.script = [], []
        server.spec = f"openai:tiny@http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
