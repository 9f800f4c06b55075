"""Membrane's protocol over a real loopback channel: every call, keys, trust and status codes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

# First, because it explains a missing extra.
from mnemeter.server.grpc.loopback import (
    SERVICE,
    GrpcServer,
    Json,
    build,
    create_key,
    methods,
    serving_grpc,
    unpack,
)

# isort: split
import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from mnemeter.evaluation.checks.scenario import Probe

LOW = {"max_sensitivity": "low"}
_WAIT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Client:
    server: GrpcServer
    channel: grpc.Channel
    key: str

    def call(self, name: str, key: str | None = None, **fields: Any) -> Any:
        request, response = methods()[name]
        send: Any = self.channel.unary_unary(f"/{SERVICE}/{name}")
        body = build(request.DESCRIPTOR.name, fields).SerializeToString()
        return response.FromString(send(body, metadata=self.metadata(key), timeout=_WAIT_SECONDS))

    def metadata(self, key: str | None = None) -> list[tuple[str, str]]:
        return [] if key == "" else [("authorization", f"Bearer {key or self.key}")]

    def status(self, name: str, key: str | None = None, **fields: Any) -> tuple[str, str]:
        try:
            self.call(name, key, **fields)
        except grpc.RpcError as error:
            return error.code().name, error.details() or ""
        return "OK", ""

    def code(self, name: str, key: str | None = None, **fields: Any) -> str:
        return self.status(name, key, **fields)[0]

    def capture(self, kind: str, content: Any, **fields: Any) -> Any:
        return self.call("CaptureMemory", source="check", source_kind=kind, content=content, **fields)


@contextmanager
def _connected(probe: Probe) -> Iterator[_Client]:
    with (
        serving_grpc(probe.memory) as (server, key),
        grpc.insecure_channel(f"127.0.0.1:{server.port}", [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield _Client(server, channel, key)


def _fact(database: str) -> Json:
    fact = {"subject": "shop", "predicate": "runs_on", "object": database}
    return {"payload": {"semantic": fact | {"evidence": [{"source_id": "check"}]}}}


def keys(probe: Probe) -> None:
    with _connected(probe) as client:
        probe.equal("a call without a key", client.code("GetMetrics", ""), "UNAUTHENTICATED")
        _, slow = create_key(probe.memory, rate=0.001)
        codes = [client.code("GetMetrics", key) for key in (slow, slow, client.key)]
        probe.equal("each key has its own allowance", codes, ["OK", "RESOURCE_EXHAUSTED", "OK"])
        _, stranger = create_key(probe.memory, tenant="other")
        id = probe.memory.remember("The shop runs on MySQL.").id
        probe.equal("another tenant's key", client.code("Retract", stranger, id=id), "NOT_FOUND")


def health(probe: Probe) -> None:
    with _connected(probe) as client:
        stub, reply = health_pb2_grpc.HealthStub(client.channel), health_pb2.HealthCheckResponse
        for name in ("", SERVICE):
            status = stub.Check(
                health_pb2.HealthCheckRequest(service=name), metadata=client.metadata()
            ).status
            probe.equal(f"health of {name or 'the server'}", status, reply.SERVING)
        watch = stub.Watch(health_pb2.HealthCheckRequest(), timeout=_WAIT_SECONDS)
        before = next(watch).status
        client.server.stop(0.5)
        probe.equal(
            "a watcher sees the shutdown", [before, next(watch).status], [reply.SERVING, reply.NOT_SERVING]
        )


def every_call(probe: Probe) -> None:
    with _connected(probe) as client:
        seen = {"subject": "shop", "predicate": "runs_on", "object": "MySQL"}
        old = client.capture("observation", seen, scope="alpha").created_records[-1]
        new = client.call("Supersede", old_id=old.id, new_record=_fact("Postgres")).record
        revision = client.call("RetrieveByID", id=old.id, trust=LOW).record.payload.semantic.revision
        probe.equal("the old fact is withdrawn", revision.status, "retracted")
        fork = client.call("Fork", source_id=new.id, forked_record=_fact("SQLite")).record
        probe.equal(
            "a fork is derived_from its source", [one.predicate for one in fork.relations], ["derived_from"]
        )
        merged = client.call("Merge", ids=[new.id, fork.id], merged_record=_fact("both")).record
        client.call("Penalize", id=merged.id, amount=0.5)
        for name in ("Reinforce", "Contest", "Retract"):
            client.call(name, id=merged.id)
        log = client.call("RetrieveByID", id=merged.id, trust=LOW).record.audit_log
        actions = ["create", "decay", "reinforce", "revise", "delete"]
        probe.equal("each change is audited", [one.action for one in log], actions)
        found = client.call("RetrieveGraph", trust=LOW, memory_types=["semantic"])
        probe.equal("withdrawn facts are not retrieved", len(found.nodes), 0)
        counts = unpack(client.call("GetMetrics").snapshot)["records_by_type"]
        probe.equal("metrics count every version", counts, {"entity": 1, "episodic": 1, "semantic": 4})


def graphs(probe: Probe) -> None:
    with _connected(probe) as client:
        event = client.capture("event", {"project": "Orchid", "note": "Deployed"})
        created = [one.type for one in event.created_records]
        probe.equal(
            "a project key makes an entity and two edges", [created, len(event.edges)], [["entity"], 2]
        )
        graph = client.call("RetrieveGraph", task_descriptor="Orchid", trust=LOW)
        probe.equal(
            "a query gives both", sorted(one.record.type for one in graph.nodes), ["entity", "episodic"]
        )
        probe.equal("and their edge", "mentions_entity" in [one.predicate for one in graph.edges], True)
        client.capture("observation", {"subject": "Ada", "predicate": "likes", "object": "tea"})
        graph = client.call("RetrieveGraph", trust=LOW, memory_types=["semantic"])
        hops = {one.record.type: one.hop for one in graph.nodes}
        probe.equal("a fact's entity is one hop away", [len(graph.root_ids), hops["entity"]], [1, 1])


def trust(probe: Probe) -> None:
    with _connected(probe) as client:
        id = client.capture("event", "The audit failed.", sensitivity="medium").primary_record.id
        stubs = [one.record for one in client.call("RetrieveGraph", trust=LOW).nodes]
        shown = [(one.sensitivity, one.HasField("payload")) for one in stubs]
        probe.equal("one level up is a stub", shown, [("medium", False)])
        probe.equal("and is denied by id", client.code("RetrieveByID", id=id, trust=LOW), "PERMISSION_DENIED")
        _, low = create_key(probe.memory, max_sensitivity="low")
        probe.equal(
            "beyond the key there is no stub", len(client.call("RetrieveGraph", low, trust=LOW).nodes), 0
        )
        probe.equal("nor any record", client.code("RetrieveByID", low, id=id, trust=LOW), "NOT_FOUND")
        probe.equal("an episode is not revised", client.code("Retract", id=id), "FAILED_PRECONDITION")


def refusals(probe: Probe) -> None:
    id = probe.memory.remember("The shop runs on MySQL.").id
    event, unknown = {"source": "check", "content": "Deployed"}, {"max_sensitivity": "secret"}
    cases: tuple[tuple[str, Json, str], ...] = (
        ("RetrieveGraph", {"trust": LOW, "root_limit": 20_000}, "root_limit"),
        ("RetrieveGraph", {}, "trust"),
        ("RetrieveGraph", {"trust": unknown}, "max_sensitivity"),
        ("RetrieveGraph", {"trust": LOW, "memory_types": ["dream"]}, "memory_types"),
        ("RetrieveByID", {"id": id, "trust": unknown}, "max_sensitivity"),
        ("CaptureMemory", event | {"tags": ["x" * 300]}, "tag"),
        ("CaptureMemory", event | {"sensitivity": "secret"}, "sensitivity"),
        ("CaptureMemory", event | {"proposed_type": "dream"}, "proposed_type"),
        ("CaptureMemory", event | {"timestamp": "yesterday"}, "timestamp"),
        ("CaptureMemory", event | {"content": "x" * 10_485_761}, "content"),
        ("Supersede", {"old_id": id}, "payload"),
        ("Merge", {}, "ids"),
        ("Penalize", {"id": id, "amount": -1}, "amount"),
        ("Penalize", {"id": id, "amount": "NaN"}, "amount"),
    )
    with _connected(probe) as client:
        for place, (name, fields, field) in enumerate(cases, 1):
            code, detail = client.status(name, **fields)
            probe.equal(
                f"refusal {place}: {name} names {field}", [code, field in detail], ["INVALID_ARGUMENT", True]
            )


SCENARIOS = (keys, health, every_call, graphs, trust, refusals)
