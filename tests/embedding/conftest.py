import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        keys = {"key": self.headers["Authorization"], "api-key": self.headers["api-key"]}
        self.server.requests.append({"path": self.path, "port": self.client_address[1], **keys, **body})
        data = [{"index": place, "embedding": [len(text), 1]} for place, text in enumerate(body["input"])]
        usual = (200, {"data": data[::-1]}) if self.server.accepts(body["input"]) else (413, "too much")
        status, reply = self.server.script.pop(0) if self.server.script else usual
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.close_connection = status in ("dropped", "cut short")
        if status == "dropped":
            return
        self.send_response(200 if status == "cut short" else status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(content) + (status == "cut short"))
        self.end_headers()
        self.wfile.write(content)

    def do_HEAD(self):
        self.server.requests.append({"path": self.path})
        self.send_error(404)

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """An embeddings endpoint that gives the replies in `script` first, and a hub that has no models."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.headers, server.accepts = {"Retry-After": "0"}, lambda texts: True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
