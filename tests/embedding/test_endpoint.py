import socket

import pytest

from mnemeter.embedding import endpoint, load_encoder
from mnemeter.model.errors import EmbedderError

KEY = "test-key-123"


@pytest.fixture
def encoder(server, monkeypatch):
    monkeypatch.setenv("MNEMETER_EMBEDDING_URL", f"{server.url}/v1/")
    monkeypatch.setenv("MNEMETER_EMBEDDING_API_KEY", KEY)
    return load_encoder("openai:tiny")


def test_texts_go_in_batches_and_come_back_in_order(encoder, server):
    encoded = encoder.encode_passages(["x" * length for length in range(1, 101)])
    assert [round(item.vector[0] / item.vector[1]) for item in encoded] == list(range(1, 101))
    assert [(sent["path"], sent["model"], sent["key"], len(sent["input"])) for sent in server.requests] == [
        ("/v1/embeddings", "tiny", f"Bearer {KEY}", size) for size in (64, 36)
    ]
    assert encoder.name == f"openai:tiny@{server.url}/v1"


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
    monkeypatch.setattr(endpoint, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(EmbedderError, match="Timeout"):
        load_encoder(f"openai:silent@http://127.0.0.1:{silent.getsockname()[1]}").encode_query("a")


def test_openais_key_is_chosen_for_openai_only(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load_encoder(f"openai:tiny@{server.url}").encode_query("a")
    assert server.requests[0]["key"] is None
    # api_key only compares strings: nothing is sent to these addresses.
    assert endpoint.EMBEDDINGS.api_key("https://api.openai.com/v1") == KEY
    assert endpoint.EMBEDDINGS.api_key("https://api.openai.com.invalid/v1") == ""


@pytest.mark.parametrize(
    "spec",
    [
        f"openai:m@http://me:{KEY}@127.0.0.1/v1",
        f"openai:m@http://127.0.0.1/v1?key={KEY}",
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
