import json
import socket

import pytest

from mnemeter.llm.chat import ChatModel, ModelError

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


def refusal(name):
    error = {"message": f"Unsupported: '{name}'.", "type": "invalid_request_error", "param": name}
    return 400, json.dumps({"error": error})


def settings_sent(server):
    usual = {"path", "key", "model", "messages"}
    return [{name: sent[name] for name in sent.keys() - usual} for sent in server.requests]


def test_a_reasoning_model_is_asked_in_the_way_it_accepts(chat_server, caplog):
    chat_server.script += [refusal("max_tokens"), refusal("temperature"), "one", "two"]
    model = ChatModel(chat_server.spec)
    assert [model.complete(HELLO, temperature=0, max_tokens=9) for _ in range(2)] == ["one", "two"]
    assert settings_sent(chat_server) == [
        {"temperature": 0, "max_tokens": 9},
        {"temperature": 0, "max_completion_tokens": 9},
        {"max_completion_tokens": 9},
        {"max_completion_tokens": 9},
    ]
    assert caplog.text.count("refuses the temperature") == 1


def test_a_change_that_did_not_help_is_not_kept(chat_server):
    chat_server.script += [refusal("temperature"), refusal("temperature"), "hi"]
    model = ChatModel(chat_server.spec)
    with pytest.raises(ModelError, match="HTTP 400"):
        model.complete(HELLO, temperature=0)
    model.complete(HELLO, temperature=0)
    assert settings_sent(chat_server) == [{"temperature": 0}, {}, {"temperature": 0}]


def test_an_impossible_temperature_is_reported(chat_server):
    chat_server.script += [refusal("temperature"), "hi"]
    with pytest.raises(ModelError, match="temperature"):
        ChatModel(chat_server.spec).complete(HELLO, temperature=7)


@pytest.mark.parametrize("content", ["", None])
def test_tokens_spent_on_reasoning_are_no_empty_answer(chat_server, content):
    choice = {"message": {"content": content}, "finish_reason": "length"}
    chat_server.script.append((200, json.dumps({"choices": [choice]})))
    with pytest.raises(ModelError, match="used up its tokens"):
        ChatModel(chat_server.spec).complete(HELLO, max_tokens=9)


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ModelError, match="Timeout"):
        ChatModel(f"m@http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05).complete(HELLO)
