"""Forked children neither hang nor lose what they write."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from reliability import forking

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

APP = """
import os
from mnemeter import Memory

memory = Memory({location!r}, embedder={embedder!r})
memory.remember("note preloaded")

def app(request, respond):
    text = request["QUERY_STRING"]
    assert memory.remember(text).id in [hit.id for hit in memory.recall(text, k=100)]
    respond("200 OK", [])
    return [str(os.getpid()).encode()]
"""


def stored(location):
    with Memory(location) as memory:
        return sorted(record.text for record in memory.list(limit=10_000))


@pytest.mark.parametrize("program", [name for name in forking.PROGRAMS if name != "model is loaded"])
def test_a_fork_loses_nothing(location, python, program):
    acknowledged = python(forking.__file__, program, location).splitlines()
    assert acknowledged and stored(location) == sorted(acknowledged)


def test_a_child_can_use_the_model_and_exit(tmp_path, python):
    python(forking.__file__, "model is loaded", tmp_path / "memory.db")
    assert stored(tmp_path / "memory.db") == ["note afterwards", "note during", "note parent"]


def test_a_forked_client_gets_its_own_replies(tmp_path, python):
    with Memory(tmp_path / "memory.db", embedder="hashing") as memory, serving(create_app(memory)) as url:
        acknowledged = python(forking.__file__, "threads are busy", url).splitlines()
        assert stored(url) == sorted(acknowledged)


def test_gunicorn_workers_share_a_preloaded_memory(location, tmp_path):
    embedder = "hashing" if "://" in location else None  # the model is slow to load: one store will do
    (tmp_path / "notes.py").write_text(APP.format(location=location, embedder=embedder))
    (tmp_path / "gunicorn.conf.py").write_text("control_socket_disable = True\n")
    texts = [f"note{number}" for number in range(6)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = f"--preload --workers 2 --max-requests 2 --bind fd://{listener.fileno()} notes:app"
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options.split()],
            cwd=tmp_path,
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
        )
    try:
        with ThreadPoolExecutor(2) as threads:
            replies = list(
                threads.map(lambda t: httpx.get(f"{url}/?{t}", timeout=60, trust_env=False), texts)
            )
    finally:
        server.terminate()
        log = server.communicate(timeout=60)[1]
    assert [reply.status_code for reply in replies] == [200] * len(texts), log
    assert len({reply.text for reply in replies}) > 2  # workers exited, and were replaced
    assert server.returncode == 0 and "TIMEOUT" not in log and "SIGKILL" not in log, log
    assert stored(location) == sorted(["note preloaded", *texts])
