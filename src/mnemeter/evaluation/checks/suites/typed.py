"""Each kind of memory gets its type, and is found by it."""

from functools import partial

from mnemeter import InvalidInput
from mnemeter.evaluation.checks.scenario import Probe, linked, texts

OBSERVATION = {"subject": "Orchid", "predicate": "runs_on", "object": "Postgres"}


def filters(probe: Probe) -> None:
    memory = probe.memory
    kinds = {
        "event": {"summary": "Orchid was deployed."},
        "tool_output": {"tool_name": "bash", "result": "Orchid builds."},
        "observation": OBSERVATION,
        "working_state": {"state": "executing", "context_summary": "Migrating Orchid."},
    }
    types = [memory.capture(kind, content, thread="t").record.type for kind, content in kinds.items()]
    probe.equal(f"the types of {', '.join(kinds)}", types, ["episodic", "episodic", "episodic", "working"])
    memory.remember("Restart Orchid.", type="competence")
    memory.remember("Release Orchid.", type="plan_graph")
    for name, count in {"episodic": 3, "semantic": 1, "working": 1, "competence": 1, "plan_graph": 1}.items():
        found = [hit.record.type for hit in memory.recall("Orchid", types=[name])]
        probe.equal(f"the {name} filter", found, [name] * count)
    probe.equal(
        "the entity filter",
        [hit.record.type for hit in memory.recall("Orchid", types=["entity"], k=1)],
        ["entity"],
    )


def payloads(probe: Probe) -> None:
    for name, type, payload in (
        ("an unknown working state", "working", {"state": "asleep"}),
        (
            "a plan's edge to no node",
            "plan_graph",
            {"nodes": [{"id": "a"}], "edges": [{"from": "a", "to": "b"}]},
        ),
        ("another type's payload", "semantic", {"skill_name": "bash"}),
    ):
        call = partial(probe.memory.remember, "Some text.", type=type, payload=payload)
        probe.refuses(f"{name} is refused", call, InvalidInput)


def working_state(probe: Probe) -> None:
    memory = probe.memory
    for thread, state in (("a", "planning"), ("b", "blocked"), ("a", "done")):
        memory.capture("working_state", {"state": state}, thread=thread)
    states = [record and record.payload["state"] for record in map(memory.working_state, "ab")]
    probe.equal("each thread has its latest state", states, ["done", "blocked"])
    probe.equal("and no other", len(memory.list(types=["working"])), 2)


def entities(probe: Probe) -> None:
    memory = probe.memory
    entity = memory.entity("Project Lily", aliases=["Orchid"])
    probe.equal("an alias finds its entity", memory.entity("orchid").id == entity.id, True)
    probe.equal(
        "another user gets their own", memory.scope(user="bob").entity("Orchid").id != entity.id, True
    )
    created = memory.capture("observation", OBSERVATION).created
    probe.equal("an observation about it creates only a fact", [one.type for one in created], ["semantic"])
    probe.equal(
        "whose subject is the entity", linked(memory, created[0].id, "subject_entity"), texts([entity])
    )
    graph = memory.recall_graph("What runs on Postgres?", types=["semantic"], hops=1)
    hops = {node.record.id: node.hop for node in graph.nodes}
    probe.equal(
        "the fact is a root, the entity a hop away", [hops.get(created[0].id), hops.get(entity.id)], [0, 1]
    )


SCENARIOS = (filters, payloads, working_state, entities)
