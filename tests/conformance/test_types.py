import json
from datetime import timedelta

import pytest

from mnemeter import Conflict, Decay, InvalidInput, NotFound

PAYLOADS = {
    "episodic": {"tool_graph": [{"id": "a", "tool": "ls"}], "outcome": "partial"},
    "working": {"thread_id": "t", "state": "blocked", "active_constraints": [{"key": "k", "value": 1}]},
    "semantic": {"subject": "shop", "predicate": "uses", "object": {"db": [1]}},
    "competence": {"skill_name": "deploy", "recipe": [{"step": "build"}], "performance": {"success_rate": 1}},
    "plan_graph": {"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"from": "a", "to": "b", "kind": "data"}]},
    "entity": {"canonical_name": "Ada", "aliases": [{"value": "AL"}]},
}


@pytest.mark.parametrize("kind", PAYLOADS)
def test_each_type_keeps_its_payload_and_needs_none(open_memory, kind):
    memory = open_memory()
    assert memory.remember("plain", type=kind).payload == {}
    record = memory.remember("full", type=kind, payload=PAYLOADS[kind])
    assert json.loads(json.dumps(open_memory().get(record.id).to_dict()))["payload"] == PAYLOADS[kind]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"payload": PAYLOADS["competence"]}, "payload.skill_name"),
        ({"payload": []}, "payload"),
        ({"type": "working", "payload": {"state": "napping"}}, "payload.state"),
        ({"type": "working", "thread": "a", "payload": {"thread_id": "b"}}, "disagree"),
        ({"type": "competence", "payload": {"performance": {"success_count": -1}}}, "success_count"),
        ({"type": "plan_graph", "payload": {"edges": [{"from": "a", "to": "b"}]}}, "no node"),
        ({"type": "episodic", "payload": {"timeline": [{"t": "soon"}]}}, "timeline.0.t"),
        ({"triple": "abc"}, "triple"),
        ({"type": "entity", "triple": ("a", "b", "c")}, "semantic"),
        ({"provenance": [{"kind": "rumour"}]}, "provenance"),
        ({"decay": Decay(half_life=0)}, "half_life"),
        ({"valid_from": "2026-02-01T00:00Z", "valid_until": "2026-01-01T00:00Z"}, "valid_from"),
    ],
)
def test_bad_fields_are_named_and_nothing_is_stored(memory, fields, named):
    with pytest.raises(InvalidInput, match=named):
        memory.remember("x", **fields)
    assert memory.list().items == []


def test_validity_binds_from_arguments_or_the_payload(memory, clock, seen):
    tomorrow = clock.now + timedelta(days=1)
    later = memory.remember("note later", valid_from=tomorrow)
    assert memory.remember("note later", valid_from=tomorrow).id == later.id
    memory.remember("note now", payload={"validity": {"mode": "timeboxed", "end": tomorrow.isoformat()}})
    assert seen(memory) == ["note now"]
    clock.advance(days=1)
    assert seen(memory) == ["note later"]


def test_decay_is_kept_through_a_repeat(memory, clock):
    record = memory.remember("x", decay=Decay(half_life=3600, floor=0.1))
    clock.advance(hours=1)
    assert memory.remember("x").id == record.id
    assert memory.get(record.id).salience == pytest.approx(0.5)


def test_a_repeat_adds_evidence_but_another_triple_is_another_fact(memory):
    first, second = (memory.capture("event", text).record.id for text in ("one", "two"))
    fact = memory.remember("x", evidence=[first])
    again = memory.remember("x", evidence=[first, second], triple=("a", "is", 1))
    assert (again.id, again.payload["object"]) == (fact.id, 1)
    assert [source["ref"] for source in again.provenance] == [first, second]
    assert [(e.predicate, e.target) for e in memory.relations(fact.id)] == [
        ("derived_from", first),
        ("derived_from", second),
    ]
    assert memory.remember("x", triple=("a", "is", 2)).id != fact.id


def test_a_fact_is_no_more_public_than_its_evidence(memory):
    shop = memory.scope(project="shop")
    secret = shop.remember("secret", sensitivity="high")
    with pytest.raises(InvalidInput, match="high"):
        shop.remember("x", evidence=[secret.id])
    with pytest.raises(NotFound):
        memory.remember("x", evidence=[secret.id], sensitivity="high")
    with pytest.raises(InvalidInput, match="another scope"):
        memory.scope(also=shop).remember("x", evidence=[secret.id], sensitivity="high")
    assert shop.remember("x", evidence=[secret.id], sensitivity="high").provenance[0]["ref"] == secret.id


def test_a_hidden_working_state_is_not_replaced(memory):
    state = memory.remember("x", type="working", thread="t", sensitivity="high")
    with pytest.raises(Conflict):
        memory.scope(max_sensitivity="low").remember("y", type="working", thread="t")
    assert memory.working_state("t").id == state.id
