import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mnemeter import Memory
from mnemeter.api.verbs.catalogue import catalogue
from mnemeter.model.record import plain
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.background import maintain_if_due
from mnemeter.server.http.routes import WORKERS
from mnemeter.server.running import serving

NOW = datetime(2026, 3, 1, tzinfo=UTC)


@contextmanager
def client_of(memory, **options):
    with serving(create_app(memory, **options)) as url, httpx.Client(base_url=url, timeout=30) as client:
        yield client


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "m.db", embedder="hashing", clock=lambda: NOW) as memory:
        yield memory


@pytest.fixture
def http(memory):
    with client_of(memory) as client:
        yield client


def test_replies_are_the_librarys_results(http, memory):
    note = {"text": "Ada likes thé", "triple": ["Ada", "likes", "thé"], "decay": {"half_life": 60}}
    saved = http.post("/v1/remember", json={**note, "at": "2026-01-01T09:00+01:00", "scope": {"user": "a"}})
    view = memory.scope(user="a")
    record = view.get(saved.json()["id"])
    assert saved.json() == plain(record)
    assert (record.decay.half_life, record.at) == (60, datetime(2026, 1, 1, 8, tzinfo=UTC))
    hits = http.post("/v1/recall", json={"query": "Ada", "scope": {"user": "a"}}).json()
    assert hits == plain(view.recall("Ada")) != []
    assert http.post("/v1/list").json() == {"items": [], "cursor": None}


def test_schemas_have_plain_names(http):
    names = http.get("/openapi.json").json()["components"]["schemas"]
    assert "Context" in names
    assert [name for name in names if not name.isalpha()] == []


def test_the_document_has_every_verb(http):
    paths = http.get("/openapi.json").json()["paths"]
    assert {f"/v1/{name}" for name in catalogue(Memory)} <= set(paths)


@pytest.mark.parametrize(
    ("path", "body", "status", "error", "words"),
    [
        ("remember", '{"text": "x", "tag": []}', 400, "InvalidInput", "no field 'tag'"),
        ("remember", '{"text": "x", "decay": {"life": 1}}', 400, "InvalidInput", "no field 'life'"),
        ("remember", '{"text": "x", "at": "2026-01-01T00:00"}', 400, "InvalidInput", "time zone"),
        ("remember", '{"text": "x", "scope": null}', 400, "InvalidInput", "scope"),
        ("remember", '{"text": "x", "confidence": NaN}', 400, "InvalidInput", "confidence"),
        ("remember", "{}", 400, "InvalidInput", "needs text"),
        ("remember", "[]", 400, "InvalidInput", "JSON object"),
        ("remember", "{", 400, "InvalidInput", "not valid JSON"),
        ("get", '{"id": "missing"}', 404, "NotFound", ""),
        ("close", "{}", 404, "NotFound", "openapi"),
    ],
)
def test_errors_are_problems(http, memory, path, body, status, error, words):
    reply = http.post(f"/v1/{path}", content=body)
    assert reply.headers["content-type"] == "application/problem+json"
    assert (reply.status_code, reply.json()["status"], reply.json()["error"]) == (status, status, error)
    assert words in reply.json()["detail"]
    assert not memory.list().items


def test_no_field_of_any_verb_fails_on_a_wrong_value(http, memory):
    usual = {"text": "x", "query": "x", "task": "x", "name": "x", "thread": "t", "user": "u", "amount": 0.1}
    usual |= {"kind": "event", "content": "x", "outcome": "success", "predicate": "p", "below": None}
    usual |= {"notes": [], "messages": [], "days": 1, "repository": "r"}
    failures = []
    for name, verb in catalogue(Memory).items():
        ids = [memory.remember(f"{name} {n}").id for n in range(2)]
        known = usual | {"id": ids[0], "source_id": ids[0], "target_id": ids[1], "ids": ids}
        parameters = verb.signature.parameters
        base = {field: known[field] for field, one in parameters.items() if one.default is one.empty}
        for field in parameters:
            for wrong in ([[{}]], {"a": []}, 10**400, "\ud800", None):
                if http.post(f"/v1/{name}", content=json.dumps(base | {field: wrong})).status_code >= 500:
                    failures.append((name, field, ascii(wrong)[:10]))
    assert failures == []


def test_a_retried_write_happens_once(http, memory):
    id = memory.remember("tea").id

    def send(**body):
        return http.post("/v1/reinforce", json=body, headers={"Idempotency-Key": "k"})

    assert send(id="missing").status_code == 404  # a failure frees the key
    first, again = send(id=id), send(id=id)
    assert (again.json(), again.headers["idempotency-replayed"]) == (first.json(), "true")
    assert [one.action for one in memory.audit(id)].count("reinforce") == 1
    assert send(id=id, reason="another").status_code == 400


def test_compact_hits(http, memory):
    (turn,) = memory.add_messages([{"role": "user", "content": "I like tea"}], thread="t")
    whole, compact = (http.post("/v1/recall", json={"query": "tea", "compact": on}) for on in (False, True))
    score = pytest.approx(whole.json()[0]["score"], abs=1e-4)
    said = {"id": turn.id, "text": "I like tea", "score": score, "at": NOW.isoformat(), "speaker": "user"}
    assert compact.json() == [said | {"contested": False, "outdated": False}]
    assert len(compact.content) < len(whole.content) / 4
    assert http.post("/v1/recall", json={"query": "tea", "compact": "yes"}).status_code == 400
    assert http.post("/v1/remember", json={"text": "tea", "compact": True}).status_code == 400


def test_only_the_admin_key_manages_keys(http, memory):
    assert "MNEMETER_API_KEY" in http.post("/v1/create_key").json()["detail"]
    with client_of(memory, admin_key="root") as client:

        def send(key, verb, **body):
            return client.post(f"/v1/{verb}", json=body, headers={"Authorization": f"Bearer {key}"})

        made = send("root", "create_key", name="app", user="ada", projects=["shop"]).json()
        key = made.pop("key")
        assert send(key, "remember", text="tea").json()["scope"]["user"] == "ada"
        for verb in ("create_key", "list_keys", "revoke_key"):
            assert send(key, verb).status_code == 403
        # Ignoring any of these would give a wider key than was meant.
        for wrong in ({"scope": {"user": "ada"}}, {"project": "shop"}, {"write": "no"}, {"user": ""}):
            assert send("root", "create_key", **wrong).status_code == 400
        assert send("root", "list_keys").json() == [made]
        assert send("root", "revoke_key", id=made["id"]).json()["revoked_at"]
        assert send(key, "list").status_code == 401
        assert send("root", "revoke_key", id="unknown").status_code == 404


def test_venkai_routes(http, memory):
    project = memory.scope(project="a/b")
    first, second = project.remember("one"), project.remember("two")
    project.reinforce(first.id)
    page = http.get("/api/context/a/b?limit=1").json()
    rest = http.get("/api/context/a/b", params={"cursor": page["cursor"]}).json()
    listed = [(one["id"], one["access_count"]) for one in page["memories"] + rest["memories"]]
    assert listed == [(second.id, 0), (first.id, 1)]
    impact = http.get("/api/impact").json()
    assert (impact["tokens_stored"], impact["most_accessed"][0]["id"]) == (2, first.id)


def test_prometheus_shows_a_key_only_its_own_figures(memory):
    memory.scope(tenant="big").remember_many([{"text": f"secret {n}"} for n in range(3)])
    memory.scope(tenant="small").remember("one")
    _, secret = create_key(memory, tenant="small")
    with client_of(memory, admin_key="root") as http:

        def figures(key, **scope):
            text = http.get("/metrics", params=scope, headers={"Authorization": f"Bearer {key}"}).text
            return {s.name: s.value for one in text_string_to_metric_families(text) for s in one.samples}

        assert http.get("/metrics").status_code == 401
        assert (
            http.get("/metrics?tenant=big", headers={"Authorization": f"Bearer {secret}"}).status_code == 403
        )
        own, all_seeing = figures(secret), figures("root", tenant="big")
    assert (own["mnemeter_total_records"], all_seeing["mnemeter_total_records"]) == (1, 3)
    assert "mnemeter_request_duration_seconds_count" in all_seeing.keys() - own.keys()


def test_logs_hold_no_text(http, monkeypatch, caplog):
    def fail(_engine, _view, text, **_):
        raise RuntimeError(text)

    private = "my diagnosis"
    caplog.set_level("DEBUG")
    assert http.post("/v1/remember", json={"text": private, "type": private}).status_code == 400
    monkeypatch.setattr("mnemeter.write.remembering.remember", fail)
    reply = http.post("/v1/remember", json={"text": private})
    assert reply.status_code == 500
    assert "remember failed with RuntimeError" in caplog.text
    assert private not in caplog.text + reply.text


def test_health_answers_while_every_worker_is_busy(tmp_path, monkeypatch):
    entered, release = threading.Semaphore(0), threading.Event()

    class Slow:
        def embed(self, texts):
            release.wait(30)
            return [[1.0, 0.0] for _ in texts]

    def counted(self, text, remember=Memory.remember):
        entered.release()
        return remember(self, text)

    with Memory(tmp_path / "m.db", embedder=Slow()) as memory, client_of(memory) as http:
        monkeypatch.setattr(Memory, "remember", counted)
        with ThreadPoolExecutor(WORKERS + 4) as pool:
            writes = [
                pool.submit(http.post, "/v1/remember", json={"text": f"{n}"}) for n in range(WORKERS + 4)
            ]
            try:
                assert all(entered.acquire(timeout=20) for _ in range(WORKERS))
                assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [
                    200
                ] * 3
                assert not any(write.done() for write in writes)
            finally:
                release.set()
        assert {write.result().status_code for write in writes} == {200}


def test_a_closed_store_is_alive_but_not_ready(http, memory):
    memory.close()
    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)


def test_servers_on_one_store_maintain_it_once_a_period(tmp_path, memory):
    now = NOW
    with Memory(tmp_path / "m.db", clock=lambda: now) as other:
        assert [maintain_if_due(memory, 60), maintain_if_due(other, 60)] == [True, False]
        now += timedelta(seconds=60)
        assert maintain_if_due(other, 60)


def test_maintenance_runs_in_the_background(memory, monkeypatch):
    ran = threading.Event()
    monkeypatch.setattr(memory, "maintain", lambda: (ran.set(), Memory.maintain(memory))[1])
    with client_of(memory, maintain_every=0.01):
        assert ran.wait(20)


def test_prometheus_sums_up_the_log_without_its_text():
    with Memory(":memory:", embedder="hashing") as memory, serving(create_app(memory)) as url:
        assert "mnemeter_log" not in httpx.get(f"{url}/metrics", trust_env=False).text
        memory.set_recall_log(7)
        memory.scope(user="ada").recall("zebra")
        text = httpx.get(f"{url}/metrics", trust_env=False).text
    assert {"mnemeter_log_recalls 1.0", "mnemeter_log_empty_share 1.0"} <= set(text.splitlines())
    assert "zebra" not in text
