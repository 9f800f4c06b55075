"""Facts change atomically, recall gives the current one, and the past stays readable."""

from datetime import timedelta

from mnemeter import Conflict
from mnemeter.evaluation.checks.scenario import Probe, linked, texts

OLD, NEW = "The shop runs on MySQL.", "The shop runs on Postgres."
QUESTION = "What does the shop run on?"


def supersede(probe: Probe) -> None:
    memory = probe.memory
    old, before = memory.remember(OLD, tags=["stack"]), probe.clock.now
    probe.clock.advance(hours=1)
    new = memory.supersede(old.id, NEW, reason="migrated")
    probe.equal("the old fact is superseded", memory.get(old.id).status, "superseded")
    probe.equal("the new fact is active and inherits tags", [new.status, new.tags], ["active", ["stack"]])
    probe.equal("recall gives only the new fact", texts(memory.recall(QUESTION)), [NEW])
    probe.equal("as_of gives the old fact", texts(memory.recall(QUESTION, as_of=before)), [OLD])
    probe.equal("history holds both, oldest first", texts(memory.history(new.id)), [OLD, NEW])
    probe.refuses("a fact is superseded once", lambda: memory.supersede(old.id, "On Oracle."), Conflict)


def keyed_slot(probe: Probe) -> None:
    for text in (OLD, NEW, OLD):
        probe.memory.remember(text, key="database")
        probe.clock.advance(hours=1)
    probe.equal("a key set to A, B, A ends on A", texts(probe.memory.recall(QUESTION)), [OLD])


def similar_facts(probe: Probe) -> None:
    for text in (OLD, NEW):
        probe.memory.remember(text)
    probe.equal("similarity retires nothing", sorted(texts(probe.memory.recall(QUESTION))), [OLD, NEW])


def retract(probe: Probe) -> None:
    memory = probe.memory
    fact = memory.remember(OLD)
    memory.retract(fact.id, reason="never true")
    probe.equal("recall leaves out a retracted fact", texts(memory.recall(QUESTION)), [])
    probe.clock.advance(days=1)
    memory.maintain()
    kept = memory.get(fact.id)
    probe.equal("it stays readable after maintenance", [kept.status, kept.text], ["retracted", OLD])


def fork(probe: Probe) -> None:
    memory = probe.memory
    source = memory.remember(OLD)
    variant = memory.fork(source.id, "In tests the shop runs on SQLite.")
    probe.equal("a fork leaves its source active", memory.get(source.id).status, "active")
    probe.equal("the fork derives from it", linked(memory, variant.id, "forked_from"), [OLD])
    probe.equal("recall gives both", len(memory.recall(QUESTION)), 2)


def merge(probe: Probe) -> None:
    memory = probe.memory
    merged = memory.merge(
        [memory.remember(text).id for text in (OLD, NEW)], "The shop runs on two databases."
    )
    probe.equal("recall gives only the merged fact", texts(memory.recall(QUESTION)), [merged.text])
    probe.equal("it derives from each source", linked(memory, merged.id, "merged_from"), [OLD, NEW])


def contest(probe: Probe) -> None:
    memory = probe.memory
    fact, rival = memory.remember(OLD), memory.remember(NEW)
    memory.contest(fact.id, by=rival.id)
    marks = {hit.text: hit.contested for hit in memory.recall(QUESTION)}
    probe.equal("a contested fact says so", memory.get(fact.id).status, "contested")
    probe.equal("it names what contests it", linked(memory, fact.id, "contested_by"), [NEW])
    probe.equal("recall keeps it and marks it", marks.get(OLD), True)


def outdated_turn(probe: Probe) -> None:
    memory = probe.memory
    (turn,) = memory.add_messages([{"role": "user", "content": "Our shop runs on MySQL."}], thread="t")
    fact = memory.remember(OLD, evidence=[turn.id])

    def marks() -> list[bool]:
        return [hit.outdated for hit in memory.recall(QUESTION, types=["episodic"])]

    probe.equal("a turn is not outdated while its fact holds", marks(), [False])
    memory.supersede(fact.id, NEW)
    probe.equal("it is once the fact is retired", marks(), [True])


def validity(probe: Probe) -> None:
    memory, day = probe.memory, timedelta(days=1)
    change = probe.clock.now + day
    memory.remember(OLD, expires=change)
    memory.remember(NEW, valid_from=change, valid_until=change + day)
    for name, expected in (
        ("a fact waits for its window", [OLD]),
        ("one fact expires as the other's window opens", [NEW]),
        ("a fact leaves with its window", []),
    ):
        probe.equal(name, texts(memory.recall(QUESTION)), expected)
        probe.clock.advance(hours=25)


SCENARIOS = (supersede, keyed_slot, similar_facts, retract, fork, merge, contest, outdated_turn, validity)
