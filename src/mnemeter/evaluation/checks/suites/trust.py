"""Sensitivity and scope bound every read, write, edge and metric."""

from collections.abc import Callable
from functools import partial

from mnemeter import InvalidInput, NotFound
from mnemeter.evaluation.checks.scenario import Probe, texts

LOW, HIGH, OTHER = "Alpha deploys on Monday.", "Alpha deploys with the root key.", "Beta deploys on Friday."


def reads(probe: Probe) -> None:
    alpha, beta = (probe.memory.scope(user="ada", project=name) for name in ("alpha", "beta"))
    alpha.remember(LOW)
    secret, foreign = alpha.remember(HIGH, sensitivity="high"), beta.remember(OTHER)
    low, high = alpha.scope(max_sensitivity="low"), alpha.scope(max_sensitivity="high")
    stranger = probe.memory.scope(user="bob", project="alpha")
    probe.equal("low trust recalls only the low fact", texts(low.recall("deploys")), [LOW])
    probe.equal("and lists only that", texts(low.list()), [LOW])
    probe.equal("and counts only that", low.metrics().to_dict()["total_records"], 1)
    probe.equal("high trust recalls its whole project", sorted(texts(high.recall("deploys"))), [LOW, HIGH])
    probe.equal("another user recalls nothing", texts(stranger.recall("deploys")), [])
    probe.refuses("a higher level is not found by id", lambda: low.get(secret.id), NotFound)
    probe.refuses("nor is another project", lambda: high.get(foreign.id), NotFound)
    probe.refuses("nor another user", lambda: stranger.get(secret.id), NotFound)


def writes(probe: Probe) -> None:
    secret = probe.memory.remember(HIGH, sensitivity="high")
    low = probe.memory.scope(max_sensitivity="low")
    calls: dict[str, Callable[[], object]] = {
        "supersede": partial(low.supersede, secret.id, LOW),
        "fork": partial(low.fork, secret.id, LOW),
        "contest": partial(low.contest, secret.id),
        "retract": partial(low.retract, secret.id),
        "reinforce": partial(low.reinforce, secret.id),
        "penalize": partial(low.penalize, secret.id, 0.5),
        "pin": partial(low.pin, secret.id),
        "audit": partial(low.audit, secret.id),
        "erase": partial(low.erase, secret.id),
    }
    for name, call in calls.items():
        probe.refuses(f"low trust cannot {name} a high fact", call, NotFound)
    probe.refuses("nor write one", lambda: low.remember(OTHER, sensitivity="high"), InvalidInput)
    probe.equal("a revision keeps the level", probe.memory.supersede(secret.id, LOW).sensitivity, "high")


def edges(probe: Probe) -> None:
    memory = probe.memory
    fact, secret = memory.remember(LOW), memory.remember(HIGH, sensitivity="high")
    memory.relate(fact.id, "depends_on", secret.id)
    low = memory.scope(max_sensitivity="low")
    probe.equal("full trust sees an edge to a high fact", len(memory.relations(fact.id)), 1)
    probe.equal("low trust does not", len(low.relations(fact.id)), 0)
    graph = str(low.recall_graph("deploys", hops=2).to_dict())
    probe.equal("its graph holds only the low end", [fact.id in graph, secret.id in graph], [True, False])


def redaction(probe: Probe) -> None:
    memory = probe.memory
    memory.remember("Alpha deploys from quetzal.", sensitivity="medium", tags=["quetzal"], key="quetzal")
    memory.remember(HIGH, sensitivity="high")
    low = memory.scope(max_sensitivity="low")
    stubs = low.list(redacted=True).items
    probe.equal("there are no stubs unless asked for", len(low.list()), 0)
    levels = [[stub.sensitivity, stub.redacted] for stub in stubs]
    probe.equal("only the next level up gives a stub", levels, [["medium", True]])
    shown = str([one.to_dict() for one in (*stubs, *low.recall("deploys", redacted=True))])
    probe.equal("a stub hides its text, tags and key", "quetzal" not in shown, True)


SCENARIOS = (reads, writes, edges, redaction)
