"""Every figure of the snapshot, on stores whose contents are known."""

from mnemeter import Decay
from mnemeter.evaluation.checks.scenario import Probe

DAY = 86_400
FIGURES = {
    "total_records": 3,
    "active_records": 3,
    "pinned_records": 1,
    "avg_salience": 2.3 / 3,
    "avg_confidence": 0.8,
    "total_audit_entries": 7,  # three creations, a reinforcement, two penalties and a contest
    "memory_growth_rate": 1,
    "retrieval_usefulness": 1 / 7,
    "revision_rate": 1 / 7,
    "competence_success_rate": 0.8,
    "plan_reuse_frequency": 3,
}


def empty_store(probe: Probe) -> None:
    snapshot = probe.memory.metrics().to_dict()
    probe.equal("an empty store has only zeros", [name for name in FIGURES if snapshot[name] != 0], [])


def known_store(probe: Probe) -> None:
    memory = probe.memory
    performance = {"success_count": 8, "failure_count": 2, "success_rate": 0.8}
    fact = memory.remember("A fact.", confidence=0.9, pinned=True)
    skill = memory.remember(
        "A skill.", type="competence", confidence=0.8, payload={"performance": performance}
    )
    plan = memory.remember(
        "A plan.", type="plan_graph", confidence=0.7, payload={"metrics": {"execution_count": 3}}
    )
    memory.reinforce(fact.id)
    memory.contest(fact.id)
    memory.penalize(skill.id, 0.5)
    memory.penalize(plan.id, 0.2)
    snapshot = memory.metrics().to_dict()
    for name, expected in FIGURES.items():
        probe.near(name, snapshot[name], expected)
    probe.equal(
        "records_by_type", snapshot["records_by_type"], {"competence": 1, "plan_graph": 1, "semantic": 1}
    )
    probe.equal("salience_distribution", list(snapshot["salience_distribution"].values()), [0, 0, 1, 0, 2])
    probe.equal("collected_at", snapshot["collected_at"], probe.clock.now)


def passing_time(probe: Probe) -> None:
    memory = probe.memory
    memory.remember("An old fact.", decay=Decay(half_life=DAY))
    probe.clock.advance(days=2)
    memory.retract(memory.remember("A wrong fact.").id)
    snapshot = memory.metrics()
    probe.near("mean salience follows decay and retirement", snapshot.avg_salience, 0.25 / 2)
    probe.equal("a retracted fact is not active", snapshot.active_records, 1)
    probe.near("growth counts the last day", snapshot.memory_growth_rate, 1 / 2)


def usage(probe: Probe) -> None:
    memory = probe.memory
    memory.remember("The shop opens at nine.")
    helpful = memory.remember("Refunds need approval.")
    memory.reinforce(helpful.id)
    for _ in range(3):
        memory.recall("When does the shop open?")
    snapshot = memory.metrics()
    probe.equal("total_recalls", snapshot.total_recalls, 3)
    probe.equal(
        "most_accessed counts only feedback", [one.text for one in snapshot.most_accessed], [helpful.text]
    )
    probe.above("tokens_stored", snapshot.tokens_stored, 0)


SCENARIOS = (empty_store, known_store, passing_time, usage)
