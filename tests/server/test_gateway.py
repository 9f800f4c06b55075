import json
import threading
from contextlib import contextmanager

import httpx
import pytest

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.http import gateway
from mnemeter.server.running import serving

ADA = {"user": "ada"}


class Model:
    def __init__(self):
        self.requests, self.replies = [], []

    def __call__(self, messages):
        self.requests.append(messages)
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        return reply


@contextmanager
def runs(memory, **options):
    with (
        serving(create_app(memory, maintain_every=0, **options)) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):

        def run(message, *, key=None, **body):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            body = {"message": message, "scope": ADA, **body}
            return client.post("/v1/threads/chat/runs", json=body, headers=headers)

        yield run


@pytest.fixture
def memory(location):
    with Memory(location, embedder="hashing") as memory:
        yield memory


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def run(memory, model):
    with runs(memory, model=model) as run:
        yield run


def stored(memory):
    return [turn.text for turn in memory.scope(**ADA).list(thread="chat").items[::-1]]


def test_blocks_are_fresh_user_role_and_never_stored(memory, model, run):
    old = memory.scope(**ADA).remember("Ada drinks coffee")
    first = run("What do I drink?").json()
    assert (first["reply"], first["ids"]) == ("Noted.", [old.id])
    assert first["tokens"]["memory"] > 0
    memory.scope(**ADA).supersede(old.id, "Ada drinks tea")
    run("And what do I drink now?")
    request = model.requests[-1]
    assert [message["role"] for message in request] == ["system", "user", "assistant", "user", "user"]
    assert "drinks tea" in request[3]["content"]
    assert "coffee" not in str(request)
    assert stored(memory) == ["What do I drink?", "Noted.", "And what do I drink now?", "Noted."]


@pytest.mark.parametrize("identity", [{}, {"message_id": "m1"}])
def test_a_model_failure_loses_nothing_and_can_be_retried(memory, model, run, identity):
    model.replies = [RuntimeError("private"), " ", None]
    for _ in range(3):
        reply = run("Hello", **identity)
        assert (reply.status_code, stored(memory)) == (502, ["Hello"])
        assert "private" not in reply.text
    assert run("Hello", **identity).status_code == 200
    assert stored(memory) == ["Hello", "Noted."]


def test_a_message_id_replays_and_a_repeat_without_one_is_new(memory, model, run):
    first, again = (run("Yes", message_id="m1").json() for _ in range(2))
    assert (again["replayed"], again["message_ids"], len(model.requests)) == (True, first["message_ids"], 1)
    assert run("No", message_id="m1").status_code == 409
    assert [run("Yes").json()["replayed"] for _ in range(3)] == [False] * 3
    assert stored(memory) == ["Yes", "Noted."] * 4


@pytest.mark.parametrize(("size", "sent"), [(1, gateway.HISTORY_MESSAGES), (3900, 8)])
def test_history_is_bounded(memory, model, run, size, sent):
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"{n} {'x' * size}"} for n in range(120)]
    memory.scope(**ADA).add_messages(turns, thread="chat")
    run("Next", budget=0)
    assert model.requests[0][1:-1] == turns[-sent:]


def test_a_thread_of_the_same_name_elsewhere_is_not_history(model, run):
    run("Outside")
    run("Inside", scope={**ADA, "project": "shop"}, budget=0)
    assert "Outside" not in str(model.requests[-1])


def test_keys_limit_the_gateway(memory, model, run):
    memory.scope(tenant="acme", **ADA).remember("The door code is swordfish")
    rival, reader = create_key(memory, tenant="rival")[1], create_key(memory, tenant="acme", write=False)[1]
    assert run("door code").status_code == 401
    assert run("door code", key=reader).status_code == 403
    assert run("door code", key=rival, scope={"tenant": "acme", **ADA}).status_code == 403
    assert model.requests == []
    assert run("door code", key=rival).status_code == 200
    assert "swordfish" not in str(model.requests)


def test_a_reply_is_as_sensitive_as_what_the_model_saw(memory, run):
    memory.scope(**ADA).remember("The door code is swordfish", sensitivity="high")
    ids = run("What is the door code?").json()["message_ids"]
    assert [memory.scope(**ADA).get(id).sensitivity for id in ids] == ["low", "high"]


def test_a_credential_reaches_neither_model_nor_store(memory, model, run):
    token = "ghp_" + "a1B2c3" * 6
    assert run(f"My token is {token}").json()["masked"]
    assert token not in str([model.requests, stored(memory)])


def test_bad_input_stores_nothing(memory, model, run):
    for body in ({"message": " "}, {"message": 1}, {"budget": -1}, {"message_id": ""}, {"sensitivity": "x"}):
        assert run(**{"message": "Hello", **body}).status_code == 400, body
    assert (stored(memory), model.requests) == ([], [])


def test_a_server_without_a_model_says_so(memory):
    with runs(memory) as run:
        assert "--model" in run("Hello").json()["detail"]
    assert stored(memory) == []


def test_extraction_runs_in_the_background(location, model):
    asked = threading.Event()

    def extractor(messages):
        asked.set()
        labels = {"scope": "user", "durability": "durable", "authority": "descriptive", "confidence": 0.9}
        fact = {"text": "Ada keeps bees", "category": "knowledge", "source": 1, **labels}
        return json.dumps({"facts": [fact], "removals": []})

    with Memory(location, embedder="hashing", extractor=extractor) as memory:
        with runs(memory, model=model, extract_every=0.05) as run:
            run("I keep bees", scope={"tenant": "acme", **ADA})
            assert asked.wait(30)
        facts = memory.scope(tenant="acme", **ADA).list(types=["semantic"])
        assert [fact.text for fact in facts] == ["Ada keeps bees"]
