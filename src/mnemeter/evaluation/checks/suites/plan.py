"""Plans are chosen by how well they have run, and every run counts."""

from datetime import timedelta

from mnemeter.evaluation.checks.scenario import Probe, texts

TASK = "deploy the service"
SHAKY, PROVEN = "Deploy the service by hand.", "Deploy the service in stages."
GRAPH = {
    "nodes": [{"id": "a", "op": "build"}, {"id": "b", "op": "release"}],
    "edges": [{"from": "a", "to": "b"}],
}


def selection(probe: Probe) -> None:
    memory = probe.memory
    for text, confidence, runs, failure_rate, hours in (
        (SHAKY, 0.5, 5, 0.6, 14 * 24),
        (PROVEN, 0.9, 50, 0.1, 1),
    ):
        memory.remember(
            text,
            type="plan_graph",
            confidence=confidence,
            at=probe.clock.now - timedelta(hours=hours),
            payload={**GRAPH, "metrics": {"execution_count": runs, "failure_rate": failure_rate}},
        )
    probe.equal("the proven plan leads", texts(memory.select(TASK).selected), [PROVEN, SHAKY])
    probe.equal("an unrelated task gets no plan", texts(memory.select("bake sourdough bread").selected), [])


def outcomes(probe: Probe) -> None:
    memory = probe.memory
    for text in (SHAKY, PROVEN):
        memory.remember(text, type="plan_graph", payload=GRAPH)
    first, second = memory.select(TASK).selected
    for outcome, latency in (("success", 100), ("failure", 200), ("failure", 300), ("failure", 400)):
        memory.record_outcome(first.id, outcome, latency_ms=latency)
    metrics = memory.get(first.id).payload.get("metrics", {})
    counted = [metrics.get(name) for name in ("execution_count", "failure_rate", "avg_latency_ms")]
    probe.equal("runs, failure rate and latency are kept", counted, [4, 0.75, 250])
    probe.equal("failures cost the lead", texts(memory.select(TASK).selected), [second.text, first.text])


SCENARIOS = (selection, outcomes)
