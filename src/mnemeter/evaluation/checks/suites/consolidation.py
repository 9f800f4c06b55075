"""Episodes become facts, skills and plans: once, within one scope, and no less protected."""

from typing import Any

from mnemeter import ALL, Memory, Record
from mnemeter.evaluation.checks.scenario import Probe, linked, texts


def _episode(memory: Memory, text: str, outcome: str, sensitivity: str = "low", **payload: Any) -> None:
    episode = memory.remember(text, type="episodic", sensitivity=sensitivity, payload=payload)
    memory.record_outcome(episode.id, outcome)


def _event(memory: Memory, text: str, summary: str, outcome: str = "success") -> None:
    _episode(memory, text, outcome, timeline=[{"event_kind": "deploy", "summary": summary}])


def _bash(memory: Memory, text: str, outcome: str = "success", sensitivity: str = "low") -> None:
    _episode(memory, text, outcome, sensitivity, tool_graph=[{"id": "a", "tool": "bash"}])


def _learned(memory: Memory, type: str) -> list[Record]:
    memory.consolidate()
    return memory.list(types=[type]).items


def facts(probe: Probe) -> None:
    memory = probe.memory
    _event(memory, "Monday's deploy.", "Shipped the shop")
    _event(memory, "A failed deploy.", "Shipped the till", "failure")
    found = _learned(memory, "semantic")
    triples = [[fact.payload["subject"], fact.payload["predicate"]] for fact in found]
    probe.equal("only the successful event gives a fact", triples, [["deploy", "observed_in"]])
    probe.equal(
        "it derives from its episode", linked(memory, found[0].id, "derived_from"), ["Monday's deploy."]
    )
    _event(memory, "Tuesday's deploy.", "Shipped the shop")
    probe.equal("a repeat gives no second fact", len(_learned(memory, "semantic")), 1)
    actions = [entry.action for entry in memory.audit(found[0].id)]
    probe.equal("but one audited reinforcement", actions.count("reinforce"), 1)
    _event(memory, "Friday's deploy.", "Shipped the blog")
    known = sorted(texts(_learned(memory, "semantic")))
    probe.equal("another summary is another fact", known, ["Shipped the blog", "Shipped the shop"])


def skills(probe: Probe) -> None:
    memory = probe.memory

    def counts() -> list[list[object]]:
        return [
            [
                skill.payload["skill_name"],
                *map(skill.payload["performance"].get, ("success_count", "failure_count")),
            ]
            for skill in _learned(memory, "competence")
        ]

    _bash(memory, "First run.")
    probe.equal("one success is no skill", counts(), [])
    _bash(memory, "Second run.")
    probe.equal("two are", counts(), [["skill:bash", 2, 0]])
    probe.equal("consolidating again counts nothing twice", counts(), [["skill:bash", 2, 0]])
    _bash(memory, "Third run.", "failure")
    probe.equal("a later failure is counted", counts(), [["skill:bash", 2, 1]])


def sensitivity(probe: Probe) -> None:
    alpha = probe.memory.scope(project="alpha")
    _bash(alpha, "First run.")
    _bash(alpha, "Second run.", sensitivity="high")
    found = [[skill.sensitivity, skill.scope.project] for skill in _learned(alpha, "competence")]
    probe.equal("low and high sources give a high skill in their project", found, [["high", "alpha"]])


def scopes(probe: Probe) -> None:
    memory = probe.memory
    for view in (memory.scope(project="alpha"), memory.scope(project="beta"), memory.scope(user="bob")):
        _bash(view, "One run.")
    memory.consolidate()
    views = (memory.scope(project=ALL), memory.scope(user="bob"))
    found = [text for view in views for text in texts(view.list(types=["competence"]))]
    probe.equal("sources in different scopes give no skill", found, [])


def plans(probe: Probe) -> None:
    chain = [
        {"id": "a", "tool": "build"},
        {"id": "b", "tool": "test", "depends_on": ["a"]},
        {"id": "c", "tool": "deploy", "depends_on": ["b"]},
    ]
    _episode(probe.memory, "A release.", "success", tool_graph=chain)
    found = _learned(probe.memory, "plan_graph")
    shapes = [[len(plan.payload["nodes"]), len(plan.payload["edges"])] for plan in found]
    probe.equal("three chained calls give a plan of 3 nodes and 2 edges", shapes, [[3, 2]])


SCENARIOS = (facts, skills, sensitivity, scopes, plans)
