import json
import threading

import anyio
import httpx
import openai
import pytest
from starlette.responses import JSONResponse, Response, StreamingResponse
from upstream import Upstream, proxied

from mnemeter import InvalidInput, Memory
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.http.completions import StreamedReply
from mnemeter.server.running import serving

HELLO = [{"role": "user", "content": "Hello"}]
DONE = b"data: [DONE]\n\n"


def event(finish=None, index=0, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n".encode()


def stream(chunks):
    return StreamingResponse(chunks, media_type="text/event-stream")


def ask(client, messages=HELLO, key="unused", headers=None, **fields):
    completions = client.with_options(api_key=key).chat.completions
    return completions.create(model="m", messages=messages, extra_headers=headers, **fields)


def post(client, content):
    return httpx.post(f"{client.base_url}chat/completions", content=content, trust_env=False)


def texts(view):
    return [turn.text for turn in view.list(types=["episodic"])][::-1]


@pytest.fixture
def upstream():
    return Upstream()


@pytest.fixture
def ada(memory):
    view = memory.scope(user="ada")
    view.remember("Ada is vegan.", pinned=True)
    return view


@pytest.fixture
def client(memory, upstream, monkeypatch):
    monkeypatch.setenv("MNEMETER_UPSTREAM_API_KEY", "upstream-key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with proxied(memory, upstream) as client:
        yield client


def test_only_the_context_is_added_and_a_retry_stores_nothing(client, upstream, ada):
    start = [{"role": "system", "content": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    for _ in range(2):
        ask(client, start + HELLO, user="ada", extra_body={"top_k": 3, "odd": [None]})
    sent = upstream.sent
    assert "vegan" in sent["messages"].pop(1)["content"]
    assert sent == {"model": "m", "messages": start + HELLO, "user": "ada", "top_k": 3, "odd": [None]}
    assert upstream.requests[0].url.path == "/v1/chat/completions"
    assert texts(ada) == ["Hello", "Noted."]


@pytest.mark.parametrize(
    "fields",
    [
        {"safety_identifier": "ada"},
        {"safety_identifier": "ada", "user": ""},
        {"safety_identifier": "bo", "user": "ada"},
    ],
)
def test_safety_identifier_names_the_user_if_user_does_not(client, upstream, ada, fields):
    ask(client, **fields)
    assert "vegan" in str(upstream.sent)
    assert upstream.sent["safety_identifier"] == fields["safety_identifier"]
    assert texts(ada) == ["Hello", "Noted."]


def test_a_sliding_window_and_a_regenerated_answer_add_only_what_is_new(client, upstream, ada):
    ask(client, user="ada")
    window = [{"role": "assistant", "content": "Noted."}, {"role": "user", "content": "More"}]
    upstream.script += [{"content": "One"}, {"content": "Two"}]
    ask(client, window, user="ada")
    ask(client, window, user="ada")
    assert texts(ada) == ["Hello", "Noted.", "More", "One", "Two"]


@pytest.mark.parametrize("content", ["Hello", [{"type": "text", "text": "Hello"}]])
def test_context_can_go_inside_the_message(client, upstream, ada, content):
    ask(client, [{"role": "user", "content": content}], user="ada", headers={"X-Mnemeter-Inline": "true"})
    (message,) = upstream.sent["messages"]
    assert str(message).index("vegan") < str(message).index("Hello")
    assert texts(ada) == ["Hello", "Noted."]


def test_with_no_user_the_bytes_pass_and_nothing_is_read_or_stored(client, upstream, memory):
    memory.remember("Of the default user.", pinned=True)
    body = b'{"messages":  [{"role": "user", "content": "Hello"}], "user": null, "n": 1.50}'
    assert post(client, body).status_code == 200
    assert upstream.bodies == [body]
    assert texts(memory) == []


def test_keys_fix_the_scope_and_never_go_upstream(client, upstream, memory, ada):
    _, key = create_key(memory, user="ada")
    _, reader = create_key(memory, user="ada", write=False)
    with pytest.raises(openai.AuthenticationError, match="unknown or revoked"):
        ask(client)
    with pytest.raises(openai.PermissionDeniedError, match="does not cover that user"):
        ask(client, key=key, user="bo")
    with pytest.raises(openai.PermissionDeniedError, match="does not cover that user"):
        ask(client, key=key, safety_identifier="bo")
    assert upstream.requests == []
    ask(client, key=reader)
    assert "vegan" in str(upstream.sent)
    assert texts(ada) == []
    ask(
        client, key=key, headers={"X-Mnemeter-Project": "caf%C3%A9", "X-Mnemeter-Thread": "t", "api-key": key}
    )
    assert [turn.thread for turn in ada.scope(project="café").list(types=["episodic"])] == ["t", "t"]
    assert texts(ada) == []
    headers = upstream.requests[-1].headers
    assert headers["authorization"] == "Bearer upstream-key"
    assert key not in str(headers)
    assert "mnemeter" not in str(headers)


def test_a_key_for_public_text_still_stores(client, memory, ada):
    ask(client, key=create_key(memory, user="ada", max_sensitivity="public")[1])
    assert [turn.sensitivity for turn in ada.list(types=["episodic"])] == ["public", "public"]


@pytest.mark.parametrize("status", [400, 429, 500])
def test_upstream_errors_pass_unchanged(client, upstream, ada, status):
    headers = {"Retry-After": "7", "X-Request-Id": "r1", "Content-Type": "text/html"}
    upstream.script.append(Response(b"<p>no\xff", status, headers))
    reply = post(client, json.dumps({"messages": HELLO, "user": "ada", "stream": True}))
    assert (reply.status_code, reply.content) == (status, b"<p>no\xff")
    assert {name: reply.headers[name] for name in headers} == headers
    assert texts(ada) == []


def test_models_are_listed(client, upstream):
    upstream.script.append(JSONResponse({"object": "list", "data": [{"id": "tiny"}]}))
    assert [model.id for model in client.models.list()] == ["tiny"]
    assert upstream.requests[0].url.path == "/v1/models"


def test_bad_input_is_refused(client, upstream, memory):
    for body in ("[]", "{", json.dumps({"messages": HELLO, "user": 7})):
        reply = post(client, body)
        assert (reply.status_code, reply.json()["error"]["type"]) == (400, "InvalidInput")
    assert upstream.requests == []
    for address in ("", "localhost:8080"):
        with pytest.raises(InvalidInput, match="address"):
            create_app(memory, upstream=address)


def test_a_stream_arrives_as_it_is_made_and_is_stored_by_its_end(client, upstream, ada):
    seen, waited = threading.Event(), []

    def chunks():
        yield event(content="Hi ")
        waited.append(seen.wait(10))
        yield event(content="Ada") + event("stop") + DONE

    upstream.script.append(stream(chunks()))
    for _ in ask(client, user="ada", stream=True):
        seen.set()
    assert waited == [True]
    assert texts(ada) == ["Hello", "Hi Ada"]


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("end", [DONE, DONE.strip(), b""])
def test_a_stream_is_read_however_it_is_split(size, newline, end):
    events = [
        b": keep-alive\n\ndata: not json\n\n",
        event(content="Café\u2028", reasoning_content="hmm"),
        event(index=1, content="another choice"),
        event(tool_calls=[{"index": 0, "id": "c", "function": {"name": "f", "arguments": '{"a"'}}]),
        event("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ":1}"}}]),
        b'data: {"choices": [], "usage": {}}\n\n',
    ]
    sent, reply = b"".join([*events, end]).replace(b"\n", newline), StreamedReply()
    passed = b"".join(reply.feed(sent[start : start + size]) for start in range(0, len(sent), size))
    assert b"[DONE]" not in passed
    assert passed + reply.rest() == sent
    call = {"function": {"name": "f", "arguments": '{"a":1}'}}
    assert reply.message() == {"role": "assistant", "content": "Café\u2028", "tool_calls": [call]}


def test_a_broken_stream_is_an_error_and_its_half_reply_is_not_stored(client, upstream, ada):
    def chunks():
        yield event(content="Half")
        raise ConnectionError

    upstream.script.append(stream(chunks()))
    with pytest.raises(openai.APIError, match="did not answer in full"):
        list(ask(client, user="ada", stream=True))
    assert texts(ada) == ["Hello"]


def test_strict_mode_reports_a_failed_write_at_the_end_of_a_stream(upstream):
    def embed(texts):
        return [[1.0, 1 / ("crash" not in text)] for text in texts]

    upstream.script.append(stream([event("stop", content="crash") + DONE]))
    with Memory(":memory:", embedder=embed) as memory, proxied(memory, upstream, proxy_strict=True) as client:
        reply = ask(client, user="ada", stream=True)
        assert next(reply).choices[0].delta.content == "crash"
        with pytest.raises(openai.APIError):
            next(reply)


def test_an_upstream_that_is_down_is_a_502(memory, upstream):
    with serving(upstream) as gone:
        app = create_app(memory, upstream=gone, maintain_every=0)
    with serving(app) as url:
        reply = httpx.post(f"{url}/proxy/v1/chat/completions", json={"messages": HELLO}, trust_env=False)
    assert (reply.status_code, reply.json()["error"]["type"]) == (502, "ModelError")


def test_a_client_that_leaves_stops_the_upstream(memory, upstream, ada):
    stopped = threading.Event()

    async def chunks():
        try:
            yield event(content="Half")
            await anyio.sleep(20)
        finally:
            stopped.set()

    upstream.script.append(stream(chunks()))
    with proxied(memory, upstream) as client:
        with ask(client, user="ada", stream=True) as reply:
            next(reply)
        assert stopped.wait(10)
    assert texts(ada) == ["Hello"]
