import os
import socket
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from mnemeter import Memory
from mnemeter.embedding import hosted, load_encoder
from mnemeter.model.errors import EmbedderError

KEY = "test-key-123"


@pytest.fixture
def encoder(server, monkeypatch):
    monkeypatch.setenv("MNEMETER_EMBEDDING_URL", f"{server.url}/v1/")
    monkeypatch.setenv("MNEMETER_EMBEDDING_API_KEY", KEY)
    return hosted.EndpointEncoder("tiny")


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


def test_texts_go_in_batches_and_come_back_in_order(encoder, server):
    encoded = encoder.encode_passages(["x" * length for length in range(1, 101)])
    assert [round(item.vector[0] / item.vector[1]) for item in encoded] == list(range(1, 101))
    assert [(sent["path"], sent["model"], sent["key"], len(sent["input"])) for sent in server.requests] == [
        ("/v1/embeddings", "tiny", f"Bearer {KEY}", size) for size in (32, 32, 32, 4)
    ]
    assert encoder.name == f"openai:tiny@{server.url}/v1"


def test_a_server_that_takes_fewer_texts_gets_fewer(encoder, server):
    server.accepts = lambda texts: len(texts) <= 10
    texts = ["x" * length for length in range(1, 101)]
    encoded = encoder.encode_passages(texts)
    assert [round(item.vector[0] / item.vector[1]) for item in encoded] == list(range(1, 101))
    assert [len(sent["input"]) for sent in server.requests if len(sent["input"]) > 10] == [32, 16]


def test_a_refusal_of_every_size_is_soon_reported(encoder, server):
    server.accepts = lambda texts: False
    with pytest.raises(EmbedderError, match="HTTP 413"):
        encoder.encode_passages(["a"] * 100)
    assert [len(sent["input"]) for sent in server.requests] == [32, 16, 8, 4, 2, 1]


@pytest.mark.parametrize("filler", ["tea ", "会议", "🙂"])
@pytest.mark.parametrize(("limit", "requests"), [(2000, 1), (512, 2)])
def test_a_long_query_is_cut_for_the_endpoint_and_whole_for_keywords(server, filler, limit, requests):
    server.accepts = lambda texts: len(texts[0].encode()) <= limit
    with Memory(":memory:", embedder=f"openai:tiny@{server.url}") as memory:
        wanted = memory.remember("Zanzibar is far.")
        memory.remember("Budapest is big.")
        server.requests.clear()
        assert memory.recall(f"{filler * 5000} Zanzibar")[0].id == wanted.id
    assert len(server.requests) == requests
    assert server.requests[-1]["input"][0].startswith(filler * 50)


@pytest.mark.parametrize("status", ["dropped", "cut short", 408])
def test_a_lost_request_is_sent_again(encoder, server, waits, status):
    server.script += [(status, "")] * 3
    assert encoder.encode_query("a").vector.shape == (2,)
    server.script += [(status, "")] * 9
    with pytest.raises(EmbedderError, match=r"did not answer|HTTP 408"):
        encoder.encode_query("a")
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, 1.5, 1.5),
        ({"Retry-After": "2.5"}, 2.5, 2.5),
        ({"Retry-After": "0"}, 0, 0),
        ({"Retry-After": "3600"}, 20, 20),
        ({"Retry-After": formatdate(2**32, usegmt=True)}, 20, 20),
        *(({"retry-after-ms": bad, "Retry-After": bad}, 0.5, 0.75) for bad in ("soon", "-1", "nan", "")),
    ],
)
def test_the_wait_that_a_server_asks_for_is_kept(encoder, server, waits, headers, least, most):
    server.headers = headers
    server.script.append((429, ""))
    encoder.encode_query("a")
    assert len(waits) == 1 and least <= waits[0] <= most


def test_the_command_line_retries_without_a_word(server):
    server.script.append((503, ""))
    command = [sys.executable, "-m", "mnemeter", "remember", "tea", "--embedder", f"openai:m@{server.url}"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len(server.requests) == 2 and "stamina" not in result.stdout + result.stderr


@pytest.mark.parametrize("path", ["", "/", "/embeddings"])
def test_an_address_keeps_its_api_version(encoder, server, path):
    versioned = load_encoder(f"openai:m@{server.url}/openai/deployments/d{path}?api-version=2024-10-21")
    versioned.encode_query("a")
    encoder.encode_query("a")
    assert [(sent["path"], sent["api-key"]) for sent in server.requests] == [
        ("/openai/deployments/d/embeddings?api-version=2024-10-21", KEY),
        ("/v1/embeddings", None),
    ]
    assert load_encoder(versioned.name) is versioned


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_connection(encoder, server):
    encoder.encode_query("parent")
    if not (child := os.fork()):
        try:
            encoder.encode_query("child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    encoder.encode_query("parent")
    before, forked, after = (sent["port"] for sent in server.requests)
    assert before == after != forked


def test_a_busy_server_is_tried_again(encoder, server):
    server.script += [(429, ""), (503, "")]
    assert encoder.encode_query("a").vector.shape == (2,)
    assert len(server.requests) == 3


@pytest.mark.parametrize(("status", "attempts"), [(500, 4), (429, 4), (404, 1), (401, 1), (302, 1)])
def test_failure_is_bounded_and_hides_the_key(encoder, server, status, attempts):
    server.script += [(status, f"bad key {KEY}")] * 10
    with pytest.raises(EmbedderError, match=f"HTTP {status}") as caught:
        encoder.encode_query("a")
    assert KEY not in str(caught.value)
    assert len(server.requests) == attempts


@pytest.mark.parametrize(
    "reply",
    ["<html>", [], {"data": []}, {"data": [1]}, {"data": [{"index": 5, "embedding": [1]}]}]
    + [{"data": [{"embedding": vector}]} for vector in (None, [], [None], "AAAA")],
)
def test_nonsense_is_a_clear_error(encoder, server, reply):
    server.script.append((200, reply))
    with pytest.raises(EmbedderError, match=r"one (embedding|vector)"):
        encoder.encode_query("a")


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(hosted, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(EmbedderError, match="Timeout"):
        load_encoder(f"openai:silent@http://127.0.0.1:{silent.getsockname()[1]}").encode_query("a")


def test_openais_key_is_chosen_for_openai_only(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load_encoder(f"openai:tiny@{server.url}").encode_query("a")
    assert server.requests[0]["key"] is None
    # api_key only compares strings: nothing is sent to these addresses.
    assert hosted.EMBEDDINGS.api_key("https://api.openai.com/v1") == KEY
    assert hosted.EMBEDDINGS.api_key("https://api.openai.com.invalid/v1") == ""


@pytest.mark.parametrize(
    "spec",
    [
        f"openai:m@http://me:{KEY}@127.0.0.1/v1",
        f"openai:m@http://127.0.0.1/v1?key={KEY}",
        f"openai:m@http://127.0.0.1/v1?api-version=1&key={KEY}",
        f"http://127.0.0.1/v1?key={KEY}",
        "openai:m@ftp://127.0.0.1",
        "openai:m@http://127.0.0.1:port",
        "openai:m@127.0.0.1:8000/v1",
        "openai:m@localhost/v1",
        "openai:",
    ],
)
def test_a_bad_address_is_refused_without_repeating_it(spec):
    with pytest.raises(EmbedderError) as caught:
        load_encoder(spec)
    assert KEY not in str(caught.value)
