import socket

import pytest

from mnemeter.chat import ChatModel, ModelError

HELLO = [{"role": "user", "content": "hello \ud800"}]


def test_messages_go_out_and_text_comes_back_after_a_retry(chat_server, monkeypatch):
    monkeypatch.setenv("MNEMETER_MODEL_API_KEY", "secret-1")
    chat_server.script += [(503, ""), "hi"]
    model = ChatModel(f"{chat_server.spec}/chat/completions")
    assert model.complete(HELLO, temperature=0, max_tokens=None) == "hi"
    model.close()
    messages = [{"role": "user", "content": "hello ?"}]
    sent = {"path": "/v1/chat/completions", "key": "Bearer secret-1", "model": "tiny", "temperature": 0}
    assert chat_server.requests == [{**sent, "messages": messages}] * 2


@pytest.mark.parametrize(("status", "attempts"), [(429, 4), (400, 1), (401, 1)])
def test_a_refusal_is_bounded_and_hides_the_key(chat_server, monkeypatch, status, attempts):
    monkeypatch.setenv("MNEMETER_MODEL_API_KEY", "secret-1")
    chat_server.script += [(status, "secret-1 is wrong")] * 9
    with pytest.raises(ModelError, match=f"HTTP {status}") as caught:
        ChatModel(chat_server.spec).complete(HELLO)
    assert "secret-1" not in str(caught.value)
    assert len(chat_server.requests) == attempts


@pytest.mark.parametrize("reply", [(200, "<html>"), (200, "[]"), (200, '{"choices": []}'), None])
def test_a_reply_without_text_is_an_error(chat_server, reply):
    chat_server.script.append(reply)
    with pytest.raises(ModelError, match="did not reply with a text"):
        ChatModel(chat_server.spec).complete(HELLO)


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ModelError, match="Timeout"):
        ChatModel(f"m@http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05).complete(HELLO)
