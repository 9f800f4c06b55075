"""Every route in the OpenAPI document, called with another tenant's key."""

import re

import httpx
import pytest

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.auth.keys import create_key
from mnemeter.server.running import serving
from mnemeter.store.schema import BUCKET_TABLES

SECRET = "swordfish"
HOME = {"user": "ada", "project": "shop"}
THEIRS = {"tenant": "acme", **HOME}
PUBLIC = {"/healthz", "/readyz", "/openapi.json"}
BEYOND_A_USER = {"/v1/erase_user", "/v1/create_key", "/v1/list_keys", "/v1/revoke_key"}
# Required arguments for which any string or number will not do.
ARGUMENTS = {
    **HOME,
    "outcome": "success",
    "kind": "event",
    "content": {"text": "door code"},
    "messages": [{"role": "user", "content": "door code"}],
    "notes": [{"text": "door code"}],
    "below": 1,
    "days": 1,
    "amount": 1,
    "thread": "chat",
}


class Walk:
    def __init__(self, memory, client):
        self.memory, self.client = memory, client
        self.document = client.get("/openapi.json").json()
        self.routes = [
            (method, path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
            if path not in PUBLIC
        ]

    def required(self, operation):
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        schema = schema.get("schema", {})
        if "$ref" in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return schema.get("required", [])

    def call(self, route, key, id, scope):
        method, path, operation = route
        values = ARGUMENTS | {"id": id, "ids": [id], "source_id": id, "target_id": id}
        url = re.sub(r"\{(\w+).*?\}", lambda match: values.get(match[1], "door"), path)
        body = {name: values.get(name, "door code") for name in self.required(operation)}
        declared = {parameter["name"] for parameter in operation.get("parameters", [])}
        return self.client.request(
            method,
            url,
            json=body | {"scope": scope} if "requestBody" in operation else None,
            params={name: value for name, value in scope.items() if name in declared - {"project"}},
            headers={"Authorization": f"Bearer {key}"} if key else {},
        )

    def rows_of_acme(self):
        theirs = "bucket IN (SELECT bucket FROM buckets WHERE tenant = 'acme')"
        with self.memory._engine.database.read() as session:
            return {
                table: sorted(map(repr, session.rows(f"SELECT * FROM {table} WHERE {theirs}")))
                for table in ("buckets", *BUCKET_TABLES)
            }


def fill(view):
    view.add_messages([{"role": "user", "content": f"My door code is {SECRET}"}], thread="chat")
    view.remember(f"Changing the door code to {SECRET}", type="working", thread="chat")
    for attempt in range(2):
        calls = {"tool_graph": [{"tool": tool} for tool in ("door", "code", SECRET)], "outcome": "success"}
        view.remember(f"Run {attempt}", type="episodic", payload=calls)  # ripe for consolidation
    view.set_pruning(below=1, min_age_days=0)
    record = view.remember(f"The door code is {SECRET}")
    view.relate(record.id, "opens", view.entity("door code", aliases=[SECRET]).id)
    return record.id


@pytest.fixture
def walk(location):
    with (
        Memory(location, embedder="hashing", extractor=lambda _: '{"facts": []}') as memory,
        serving(create_app(memory, model=str, maintain_every=0, extract_every=0)) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        yield Walk(memory, client)


@pytest.mark.parametrize("tenant", ["rival", None])
def test_another_tenant_reads_changes_and_learns_nothing(walk, tenant):
    real = fill(walk.memory.scope(**THEIRS))
    invented = real[:-4] + ("1111" if real.endswith("0000") else "0000")
    key, before, not_found = create_key(walk.memory, tenant=tenant)[1], walk.rows_of_acme(), set()
    for route in walk.routes:
        for scope in ({}, HOME, THEIRS, {"also": [THEIRS]}):
            reply = walk.call(route, key, real, scope)
            assert reply.status_code < 500, route[1]
            assert SECRET not in reply.text, route[1]
            assert real not in reply.text or reply.status_code == 404, route[1]
            if route[1].startswith("/v1/") and scope == HOME and route[1] not in BEYOND_A_USER:
                assert reply.status_code in (200, 404), f"Add {route[1]} to ARGUMENTS: {reply.text}"
            if reply.status_code != 200:
                other = walk.call(route, key, invented, scope)
                assert other.text.replace(invented, real) == reply.text, route[1]
            if reply.status_code == 404:
                not_found.add(route[1])
        assert walk.rows_of_acme() == before, route[1]
    assert not_found >= {"/v1/get", "/v1/erase", "/v1/merge", "/v1/relate", "/v1/supersede"}

    owner = create_key(walk.memory, tenant="acme", write=False)[1]
    shown = {route[1] for route in walk.routes if SECRET in walk.call(route, owner, real, HOME).text}
    assert shown >= {"/v1/get", "/v1/recall", "/v1/list", "/v1/working_state"}  # the walk can see a leak
    assert walk.rows_of_acme()["records"] == before["records"]


def test_every_route_needs_a_key_and_a_refusal_ignores_what_exists(walk):
    key = create_key(walk.memory, tenant="rival")[1]
    verbs = [route for route in walk.routes if route[1].startswith("/v1/")]
    while_empty = [walk.call(route, key, "x", THEIRS).json() for route in verbs]
    fill(walk.memory.scope(**THEIRS))
    assert [walk.call(route, key, "x", THEIRS).json() for route in verbs] == while_empty
    assert {reply["error"] for reply in while_empty} == {"Forbidden"}
    assert [route[1] for route in walk.routes if walk.call(route, None, "x", {}).status_code != 401] == []
