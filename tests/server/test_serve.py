import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from mnemeter import Memory

SERVE = [sys.executable, "-m", "mnemeter", "serve", "--embedder", "hashing", "--db", "m.db", "--port", "0"]
KEY = "an-administrators-key"


@contextmanager
def started(folder, *options):
    environment = {**os.environ, "MNEMETER_API_KEY": KEY}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SERVE, *options], cwd=folder, env=environment, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, httpx.URL(line.split()[-1])
        finally:
            process.kill()


def stops_listening(address):
    for _ in range(400):
        try:
            socket.create_connection(address).close()
        except ConnectionError:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_finishes_the_request_in_flight(tmp_path):
    body = json.dumps({"text": "last words"}).encode()
    head = (
        f"POST /v1/remember HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with started(tmp_path) as (process, url), socket.create_connection((url.host, url.port), 30) as client:
        client.sendall(head.encode())
        assert client.recv(1024).startswith(b"HTTP/1.1 100")
        process.send_signal(signal.SIGTERM)
        assert stops_listening((url.host, url.port))
        client.sendall(body)
        assert client.recv(1024).startswith(b"HTTP/1.1 200")
        output = "".join(process.communicate(timeout=30))
    assert process.returncode == 0
    assert KEY not in output and "last words" not in output
    with Memory(tmp_path / "m.db") as memory:
        assert [record.text for record in memory.list()] == ["last words"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_and_the_admin_key(tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout k -out c -subj /CN=test -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    trust = ssl.create_default_context(cafile=tmp_path / "c")
    with started(tmp_path, "--tls-cert", "c", "--tls-key", "k") as (_, url):
        assert url.scheme == "https"
        with httpx.Client(base_url=url, verify=trust) as http:
            assert http.post("/v1/list").status_code == 401
            assert http.post("/v1/list", headers={"Authorization": f"Bearer {KEY}"}).status_code == 200


def test_grpc_runs_beside_http_and_stops_with_it(tmp_path):
    grpc = pytest.importorskip("grpc")
    with started(tmp_path, "--grpc-port", "0") as (process, _):
        with grpc.insecure_channel(process.stdout.readline().split()[-1]) as channel:
            grpc.channel_ready_future(channel).result(20)
        process.terminate()
        assert process.wait(30) == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--tls-cert", "c"], "both --tls-cert and --tls-key"),
        (["--tls-cert", "c", "--tls-key", "k"], "PEM certificate"),
        (["--port", "{taken}"], "Cannot listen"),
    ],
)
def test_bad_options_get_a_message(tmp_path, options, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        filled = [option.format(taken=taken.getsockname()[1]) for option in options]
        run = subprocess.run([*SERVE, *filled], cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (run.returncode, words in run.stderr, "Traceback" in run.stderr) == (2, True, False)
