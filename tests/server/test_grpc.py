"""The gRPC service, called through stubs that protoc generates from membrane.proto."""

import importlib
import socket
import subprocess
import sys
from importlib.resources import files
from types import SimpleNamespace

import grpc
import pytest
from google.protobuf import descriptor_pb2, json_format

from mnemeter import ALL, InvalidInput, Memory, StoreError
from mnemeter.evaluation.checks import checking, run_suites
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.keys import create_key, revoke_key
from mnemeter.server.grpc.descriptors import SERVICE, methods
from mnemeter.server.grpc.listener import start_grpc

PACKAGE = files("mnemeter.server.grpc")
LOW, HYPER = {"max_sensitivity": "low"}, {"max_sensitivity": "hyper"}
DIRECT = [("grpc.enable_http_proxy", 0)]
FACT = {"subject": "shop", "predicate": "runs_on", "object": "Postgres", "evidence": [{"source_id": "e"}]}
NEW = {"payload": {"semantic": FACT}}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    outputs = [f"--python_out={folder}", f"--grpc_python_out={folder}", f"--descriptor_set_out={folder}/set"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PACKAGE}", *outputs, "membrane.proto"]
    subprocess.run(protoc, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        messages, stubs = map(importlib.import_module, ("membrane_pb2", "membrane_pb2_grpc"))
    return SimpleNamespace(folder=folder, messages=messages, stub=stubs.MembraneServiceStub)


@pytest.fixture
def memory(location):
    with Memory(location, embedder="hashing") as memory:
        yield memory


@pytest.fixture
def channel(memory):
    server = start_grpc(memory, Gatekeeper(memory, "admin"), host="127.0.0.1", port=0, tls=None)
    with grpc.insecure_channel(f"127.0.0.1:{server.port}", DIRECT) as channel:
        yield channel
    server.stop(0)


@pytest.fixture
def call(generated, channel):
    """Gives the reply, or the status code's name and the message."""

    def call(name, key="admin", **fields):
        request = json_format.ParseDict(fields, getattr(generated.messages, f"{name}Request")())
        send = getattr(generated.stub(channel), name)
        try:
            return send(request, metadata=[("authorization", f"Bearer {key}")], timeout=60)
        except grpc.RpcError as error:
            return error.code().name, error.details()

    return call


def naming(id):
    """A request for each call that takes an id."""
    return {
        "RetrieveByID": {"id": id, "trust": HYPER},
        "Supersede": {"old_id": id, "new_record": NEW},
        "Fork": {"source_id": id, "forked_record": NEW},
        "Merge": {"ids": [id], "merged_record": NEW},
        **{name: {"id": id} for name in ("Retract", "Contest", "Reinforce")},
        "Penalize": {"id": id, "amount": 0.5},
    }


def ids(graph):
    return {node.record.id for node in graph.nodes}


def test_the_committed_descriptor_matches_the_proto(generated):
    parse = descriptor_pb2.FileDescriptorSet.FromString
    assert parse((PACKAGE / "membrane.binpb").read_bytes()) == parse((generated.folder / "set").read_bytes())
    assert len(methods()) == 11


@pytest.mark.parametrize(
    "rights",
    [{"tenant": "b"}, {"tenant": "a", "projects": ["q", "r"]}, {"tenant": "a", "max_sensitivity": "low"}],
)
def test_no_call_reads_changes_or_reveals_what_is_beyond_the_key(memory, call, rights):
    owner = memory.scope(tenant="a", project="p")
    secret = owner.remember("The shop runs on MySQL.", sensitivity="medium")
    episode = owner.capture("event", {"project": "Orchid"}, sensitivity="medium").record
    before = [(one, owner.audit(one.id), owner.relations(one.id)) for one in owner.list(retired=True)]
    _, key = create_key(memory, **rights)
    missing = secret.id[:-4] + "zzzz"
    for id in (secret.id, episode.id):
        for name, fields in naming(id).items():
            code, detail = call(name, key, **fields)
            assert code == "NOT_FOUND"
            assert (code, detail.replace(id, missing)) == call(name, key, **naming(missing)[name])
    for trust in (LOW, HYPER):
        assert not call("RetrieveGraph", key, task_descriptor="shop Orchid", trust=trust).nodes
    assert call("GetMetrics", key).snapshot.struct_value["total_records"] == 0
    content = {"subject": "Orchid", "predicate": "is", "object": "late", "record_id": secret.id}
    made = call("CaptureMemory", key, source="t", source_kind="observation", content=content, scope="q")
    assert not {edge.target_id for edge in made.edges} & {one.id for one, _, _ in before}
    own = made.created_records[-1].id
    call("Contest", key, id=own, contesting_ref=secret.id)
    fork = call("Fork", key, source_id=own, forked_record=NEW | {"id": secret.id}).record
    assert fork.id not in ("", secret.id)
    assert before == [(one, owner.audit(one.id), owner.relations(one.id)) for one in owner.list(retired=True)]
    assert set(methods()) == {*naming(""), "RetrieveGraph", "GetMetrics", "CaptureMemory"}


def test_wrong_revoked_and_read_only_keys(memory, call):
    id = memory.remember("The shop runs on MySQL.").id
    _, key = create_key(memory, write=False)
    writes = naming(id) | {"CaptureMemory": {"source": "t", "content": "x"}}
    assert call("RetrieveByID", key, **writes.pop("RetrieveByID")).record.id == id
    assert {call(name, key, **fields)[0] for name, fields in writes.items()} == {"PERMISSION_DENIED"}
    revoke_key(memory, key)
    assert {call(name, one)[0] for name in methods() for one in (key, "wrong")} == {"UNAUTHENTICATED"}


def test_scopes_are_projects(memory, call):
    a, b, c = (memory.scope(project=name).remember(f"Fact {name}").id for name in "abc")
    free = memory.remember("Unscoped").id
    assert ids(call("RetrieveGraph", trust=LOW)) == {a, b, c, free}
    assert ids(call("RetrieveGraph", trust=LOW | {"scopes": ["a", "b"]})) == {a, b, free}
    assert call("RetrieveByID", id=c, trust=LOW | {"scopes": ["a"]})[0] == "PERMISSION_DENIED"
    assert call("Merge", ids=[a, b], merged_record=NEW)[0] == "INVALID_ARGUMENT"
    _, key = create_key(memory, projects=["a", "c"])
    assert ids(call("RetrieveGraph", key, trust=HYPER)) - {free} == {a, c}
    assert call("RetrieveGraph", key, trust=LOW | {"scopes": ["b"]})[0] == "PERMISSION_DENIED"
    assert call("Supersede", key, old_id=c, new_record=NEW).record.scope == "c"


def test_revisions(memory, call):
    old = memory.remember("The shop runs on MySQL.", sensitivity="medium", tags=["stack"]).id
    for change in ({"sensitivity": "low"}, {"scope": "x"}, {"type": "entity"}, {"payload": {"semantic": {}}}):
        assert call("Supersede", old_id=old, new_record=NEW | change)[0] == "INVALID_ARGUMENT"
    assert call("Supersede", old_id=old, new_record=NEW | {"id": old})[0] == "ALREADY_EXISTS"
    new = call("Supersede", old_id=old, new_record=NEW, actor="ann").record
    assert (new.sensitivity, new.tags, new.payload.semantic.revision.supersedes) == ("medium", ["stack"], old)
    assert memory.get(new.id).text == "shop runs on Postgres"
    seen = json_format.MessageToDict(call("RetrieveByID", id=old, trust=HYPER).record)
    assert seen.get("salience", 1.0) < 1e-300  # as Membrane's Python client reads it
    assert seen["payload"]["semantic"]["revision"] == {"status": "retracted", "supersededBy": new.id}
    assert call("Supersede", old_id=old, new_record=NEW)[0] == "FAILED_PRECONDITION"
    assert call("Retract", id=old).ByteSize() == 0
    call("Contest", id=new.id, contesting_ref="ticket 12")
    assert memory.audit(new.id)[-1].reason == "(contested by ticket 12)"


@pytest.mark.parametrize(
    ("type", "payload"),
    [
        ("semantic", FACT | {"object": {"a": [1, 2.5, None, False, "", {}, []], "number_value": 0}}),
        (
            "working",
            {"thread_id": "t", "state": "blocked", "context_summary": "Ship", "next_actions": ["Ask"]},
        ),
        (
            "competence",
            {"skill_name": "Ship", "recipe": [{"step": "Test"}], "performance": {"success_count": 3}},
        ),
        (
            "plan_graph",
            {"intent": "Ship", "nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "a", "to": "b"}]},
        ),
        ("entity", {"canonical_name": "Ada", "aliases": [{"value": "A"}]}),
    ],
)
def test_a_retrieved_record_can_be_sent_back(memory, call, type, payload):
    old = memory.remember("Ship", type=type, payload=payload).id
    record = call("RetrieveByID", id=old, trust=LOW).record
    assert getattr(record.payload, type).kind == type
    new = call("Supersede", old_id=old, new_record=json_format.MessageToDict(record) | {"id": ""}).record
    assert memory.get(new.id).payload.items() >= payload.items()


def test_captures_and_selection(memory, call):
    def capture(kind, content, **fields):
        return call("CaptureMemory", source="t", source_kind=kind, content=content, **fields)

    at = "2026-01-01T00:00:00.123456789Z"
    tool = capture("tool_output", {"tool_name": "pytest", "args": {"n": 2}, "result": "ok"}, timestamp=at)
    assert tool.primary_record.payload.episodic.tool_graph[0].args["n"].number_value == 2
    state = capture("working_state", {"thread_id": "t", "state": "odd"}, context="cli")
    assert state.primary_record.payload.working.state == "executing"
    (entity,) = capture("agent_turn", {"project": "Orchid"}).created_records
    again = capture("agent_turn", {"project": "Orchid", "note": "again"})
    assert not again.created_records
    assert ("mentions_entity", entity.id) in [(edge.predicate, edge.target_id) for edge in again.edges]
    skill = memory.remember("Deploy the service", type="competence").id
    selection = call("RetrieveGraph", task_descriptor="deploy the service", trust=LOW).selection
    assert [one.id for one in selection.selected] == list(selection.scores) == [skill]


def test_replies_fit_the_clients_limits(memory, call):
    for place in range(6):
        memory.remember(f"{place} {'x' * 450_000}")
    graph = call("RetrieveGraph", trust=LOW)
    assert 0 < len(graph.nodes) == len(graph.root_ids) < 6
    deep = "leaf"
    for _ in range(55):
        deep = {"in": deep}
    for value, cut in ((deep, False), ([1] * 300_000, True)):
        id = memory.remember(f"Odd {type(value)}", payload={"object": value}).id
        assert ("mnemeter:truncated" in call("RetrieveByID", id=id, trust=LOW).record.tags) == cut


def test_bad_messages_and_inner_faults(memory, channel, call, monkeypatch, caplog):
    with pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(f"/{SERVICE}/Retract")(b"\xff\xff", metadata=[("authorization", "Bearer admin")])
    assert raised.value.code().name == "INVALID_ARGUMENT"
    assert call("CaptureMemory", source="t", content="x" * 12_000_000)[0] == "RESOURCE_EXHAUSTED"
    assert not memory.scope(project=ALL).list().items

    def fail(*_):
        raise StoreError("SELECT secret")

    monkeypatch.setattr("mnemeter.learn.measuring.collect", fail)
    code, detail = call("GetMetrics")
    assert code == "INTERNAL"
    assert "secret" not in detail + caplog.text


def test_binding_and_tls(generated, tmp_path):
    pair = tmp_path / "cert.pem", tmp_path / "key.pem"
    with (
        Memory(tmp_path / "m.db", embedder="hashing") as memory,
        socket.create_server(("127.0.0.1", 0)) as held,
    ):
        gatekeeper = Gatekeeper(memory, None)
        with pytest.raises(InvalidInput, match="cannot listen"):
            start_grpc(memory, gatekeeper, port=held.getsockname()[1])
        with pytest.raises(InvalidInput, match="TLS"):
            start_grpc(memory, gatekeeper, port=0, tls=pair)
        openssl = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*openssl.split(), "-out", pair[0], "-keyout", pair[1]], check=True, capture_output=True
        )
        server = start_grpc(memory, gatekeeper, port=0, tls=pair)
        trusted = grpc.ssl_channel_credentials(pair[0].read_bytes())
        with grpc.secure_channel(f"127.0.0.1:{server.port}", trusted, DIRECT) as channel:
            reply = generated.stub(channel).GetMetrics(generated.messages.GetMetricsRequest(), timeout=60)
        server.stop(0)
    assert reply.snapshot.struct_value["total_records"] == 0


def test_the_suite_passes_and_is_left_out_without_the_extra(monkeypatch):
    (result,) = run_suites(["grpc"])
    assert [one for one in result.observations if not one.passed] == []
    monkeypatch.setattr(checking, "find_spec", lambda _: None)
    assert "grpc" not in checking._chosen(())


def test_the_audit_log_keeps_within_the_trust(call, memory):
    raised, merged, other = memory.remember("a").id, memory.remember("b").id, memory.scope(project="other")
    memory.supersede(raised, "c", sensitivity="high", reason="zebra")
    other.merge([merged, other.remember("d").id], "e", reason="zebra")
    for id, trust in ((raised, LOW), (merged, HYPER | {"scopes": ["mine"]})):
        assert call("RetrieveByID", id=id, trust=trust).record.audit_log[-1].rationale == ""
        assert call("RetrieveByID", id=id, trust=HYPER).record.audit_log[-1].rationale == "zebra"


def test_a_message_of_ten_mebibytes_is_taken_where_the_limits_allow(call, memory):
    log = "a line of output\n" * (10 * 2**20 // 18)
    reply = call(
        "CaptureMemory", source="t", source_kind="tool_output", content={"tool": "ls", "result": log}
    )
    assert memory.get(reply.primary_record.id).payload["tool_graph"][0]["result"].startswith(log[:1000])
    code, detail = call("CaptureMemory", source="t", content=log)
    assert code == "INVALID_ARGUMENT"
    assert "content is over the limit of 1,048,576 bytes" in detail
