"""Skills are chosen by relevance and track record, and outcomes change the choice."""

from datetime import timedelta

from mnemeter.evaluation.checks.scenario import Probe, texts

TASK = "fix the failing build"
# Text, confidence, successes in 100 runs and hours since the last.
SKILLS = (
    ("Fix the failing build by guessing.", 0.40, 20, 30 * 24),
    ("Fix the failing build by bisecting.", 0.95, 90, 2),
    ("Fix the failing build by cleaning.", 0.70, 60, 7 * 24),
    ("Bake sourdough bread.", 1.0, 100, 0),
)


def selection(probe: Probe) -> None:
    memory = probe.memory
    probe.equal("with no skills, more is needed", memory.select(TASK).needs_more, True)
    for text, confidence, successes, hours in SKILLS:
        performance = {
            "success_count": successes,
            "failure_count": 100 - successes,
            "success_rate": successes / 100,
        }
        at = probe.clock.now - timedelta(hours=hours)
        memory.remember(
            text, type="competence", confidence=confidence, at=at, payload={"performance": performance}
        )
    weak, strong, middling, _ = (skill[0] for skill in SKILLS)
    chosen = memory.select(TASK, threshold=0.2)
    probe.equal("the relevant skills come best first", texts(chosen.selected), [strong, middling, weak])
    probe.equal("they are enough at threshold 0.2", chosen.needs_more, False)
    probe.equal("and not at 0.99", memory.select(TASK, threshold=0.99).needs_more, True)


def outcomes(probe: Probe) -> None:
    memory = probe.memory
    for text, *_ in SKILLS[:2]:
        memory.remember(text, type="competence")
    first, second = memory.select(TASK).selected
    for outcome in ("success", "failure", "failure", "failure"):
        memory.record_outcome(first.id, outcome)
    performance = memory.get(first.id).payload.get("performance", {})
    counted = [performance.get(name) for name in ("success_count", "failure_count", "success_rate")]
    probe.equal("successes, failures and their rate are kept", counted, [1, 3, 0.25])
    probe.equal("failures cost the lead", texts(memory.select(TASK).selected), [second.text, first.text])


SCENARIOS = (selection, outcomes)
