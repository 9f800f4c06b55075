"""Recall gives the right records in the right order, and asking changes nothing."""

from mnemeter import ALL
from mnemeter.evaluation.checks.scenario import Probe, most_salient, texts

# Name, project, sensitivity and salience.
RANKED = (
    ("A", "alpha", "low", 1.0),
    ("B", "alpha", "low", 0.9),
    ("C", "alpha", "high", 0.95),
    ("D", "beta", "low", 0.85),
    ("E", None, "low", 0.2),
    ("F", "alpha", "low", 0.05),
)
ANSWERS = {
    "Which database does the shop use?": "The shop uses the Postgres database.",
    "Who approves refunds?": "Ada approves refunds over 50.",
    "When is the office closed?": "The office is closed on Sundays.",
}


def salience_order(probe: Probe) -> None:
    for name, project, sensitivity, salience in RANKED:
        view = probe.memory.scope(project=project) if project else probe.memory
        view.penalize(view.remember(name, sensitivity=sensitivity).id, 1 - salience)
    alpha, everywhere = probe.memory.scope(project="alpha"), probe.memory.scope(project=ALL)
    for name, view, level, least, k, expected in (
        ("low trust in alpha, top 2", alpha, "low", 0.2, 2, "AB"),
        ("high trust in alpha, top 3", alpha, "high", 0.0, 3, "ACB"),
        ("low trust everywhere, from 0.8", everywhere, "low", 0.8, 3, "ABD"),
        ("low trust in alpha, from 0.1", alpha, "low", 0.1, 6, "ABE"),
    ):
        found = most_salient(view.scope(max_sensitivity=level), k=k, least=least)
        probe.equal(name, found, list(expected))


def questions(probe: Probe) -> None:
    memory = probe.memory
    for answer in ANSWERS.values():
        memory.remember(answer)
    for question, answer in ANSWERS.items():
        probe.equal(question, texts(memory.recall(question, k=1)), [answer])

    def scores() -> dict[str, float]:
        return {hit.text: round(hit.score, 6) for hit in memory.recall("Ada and the office")}

    before = scores()
    for _ in range(10):
        memory.recall("Who approves refunds?", k=1)
    probe.equal("recalling moves no later score", scores(), before)


SCENARIOS = (salience_order, questions)
