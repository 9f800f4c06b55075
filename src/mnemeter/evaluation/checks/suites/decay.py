"""Salience follows the clock and explicit feedback, and nothing is deleted unasked."""

from mnemeter import Decay, NotFound
from mnemeter.evaluation.checks.scenario import Probe, most_salient, texts

HOUR = 3600
HOURLY = Decay(half_life=HOUR)


def half_life(probe: Probe) -> None:
    memory = probe.memory
    fading = memory.remember("The build is red.", decay=HOURLY)
    floored = memory.remember("Refunds need approval.", decay=Decay(half_life=HOUR, floor=0.3))
    pinned = memory.remember("Ada is allergic to nuts.", decay=HOURLY, pinned=True)
    probe.clock.advance(hours=1)
    probe.near("one half-life leaves a half", memory.get(fading.id).salience, 1 / 2)
    probe.clock.advance(hours=2)
    probe.near("three leave an eighth", memory.get(fading.id).salience, 1 / 8)
    probe.near("a floor holds", memory.get(floored.id).salience, 0.3)
    probe.near("a pin holds", memory.get(pinned.id).salience, 1)


def frequent_maintenance(probe: Probe) -> None:
    fact = probe.memory.remember("The build is red.", decay=HOURLY)
    for _ in range(3):
        probe.clock.advance(hours=1)
        probe.memory.maintain()
    probe.near("hourly maintenance also leaves an eighth", probe.memory.get(fact.id).salience, 1 / 8)


def feedback(probe: Probe) -> None:
    memory = probe.memory
    fact = memory.remember("The build is red.", decay=Decay(half_life=HOUR, gain=0.2))
    memory.penalize(fact.id, 0.4)
    probe.near("a penalty of 0.4 leaves 0.6", memory.get(fact.id).salience, 0.6)
    probe.equal("min_salience then hides it", most_salient(memory, least=0.61), [])
    probe.clock.advance(hours=1)
    memory.reinforce(fact.id)
    probe.near("reinforcing adds the gain to what is left", memory.get(fact.id).salience, 0.5)
    probe.equal("and restarts the decay", memory.get(fact.id).reinforced_at, probe.clock.now)
    for _ in range(5):
        memory.reinforce(fact.id)
    probe.near("salience stops at 1", memory.get(fact.id).salience, 1)


def feedback_ranks(probe: Probe) -> None:
    memory = probe.memory
    # Twins that differ only in their key, so that feedback alone can separate them.
    for key in ("a", "b"):
        memory.remember("The shop opens at nine.", key=key)
    memory.remember("Bananas are yellow.", pinned=True)
    first, second = memory.recall("When does the shop open?", k=2)

    def leader() -> str | None:
        return memory.recall("When does the shop open?")[0].record.key

    memory.penalize(first.id, 0.5)
    probe.equal("a penalty puts an equal answer ahead", leader(), second.record.key)
    memory.penalize(second.id, 0.3)
    for _ in range(3):
        memory.reinforce(first.id)
    probe.equal("reinforcing wins the lead back", leader(), first.record.key)
    for hit in (first, second):
        memory.penalize(hit.id, 1)
    probe.equal("no penalty puts an unrelated fact ahead", leader() is not None, True)


def old_answer(probe: Probe) -> None:
    memory = probe.memory
    answer = memory.remember("The spare key is under the blue pot.", decay=HOURLY)
    probe.clock.advance(days=3650)
    memory.remember("Bananas are yellow.")
    memory.maintain()
    found = texts(memory.recall("Where is the spare key?", k=1))
    probe.equal("the only answer leads after ten years", found, [answer.text])


def pruning(probe: Probe) -> None:
    memory = probe.memory
    faded = memory.remember("Faded.", decay=HOURLY)
    memory.remember("Pinned.", decay=HOURLY, pinned=True)
    memory.remember("Protected.", decay=Decay(half_life=HOUR, prunable=False))
    probe.clock.advance(days=60)
    memory.remember("Fresh.")
    memory.maintain()
    probe.equal("nothing is pruned without a policy", len(memory.list()), 4)
    memory.set_pruning(below=0.01)
    memory.prune(dry_run=True)
    probe.equal("a dry run deletes nothing", len(memory.list()), 4)
    memory.prune(dry_run=False)
    probe.equal("a policy spares the rest", sorted(texts(memory.list())), ["Fresh.", "Pinned.", "Protected."])
    probe.refuses("and erases what has faded", lambda: memory.get(faded.id), NotFound)


SCENARIOS = (half_life, frequent_maintenance, feedback, feedback_ranks, old_answer, pruning)
