"""What `tune` gains on a kind of data that the ranker never saw, and how often it adopts noise."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from mnemeter import Memory
from mnemeter.api.hosting import database_of
from mnemeter.evaluation import Question, load_dataset
from mnemeter.evaluation.report.plots import line_chart
from mnemeter.evaluation.systems.ours import Mnemeter
from mnemeter.fitting.examples import Loaded, collect, load
from mnemeter.fitting.validation import models_without
from mnemeter.recall.ranking.ranker import using

SIZES = (20, 35, 50, 100)
K = 10


class Tenant:
    """One store for a data set, with a user for each haystack."""

    def __init__(self, path: Path) -> None:
        self.name, self.asking = (dataset := load_dataset(path)).name, None
        self.memory = Memory(":memory:", clock=lambda: self.asking._now)
        self.users = [Loaded(self.name, n, one, User(self, n)) for n, one in enumerate(dataset.haystacks())]
        for user in self.users:
            self.asking = user.system
            user.system.add(user.haystack.items)

    def tuned_on(self, labels: Sequence[tuple[Loaded, Question, list[str]]]) -> bool:
        with database_of(self.memory).write() as session:
            session.run("DELETE FROM queries")
        self.memory.tune(reset=True)
        for user, question, ids in labels:
            user.system._asking(question.query).feedback(question.query.text, helpful=ids)
        return self.memory.tune().adopted


class User(Mnemeter):
    def __init__(self, tenant: Tenant, number: int) -> None:
        super().__init__("hashing")
        self._tenant, self._memory = tenant, tenant.memory.scope(user=str(number))

    def _asking(self, query):
        self._tenant.asking = self
        return super()._asking(query)

    def evidence(self, question: Question) -> list[str]:
        return [id for id, items in self._item_ids.items() if not question.relevant.isdisjoint(items)]


def scores(users: Sequence[Loaded]) -> tuple[float, float]:
    """Recall@10, and the mean score of those ten hits less the share of them that are evidence."""
    recalls, errors = [], []
    for user in users:
        for question in user.haystack.questions:
            hits = user.system.hits(question.query, K)
            found = {item for _, items in hits for item in items}
            recalls.append(len(found & question.relevant) / len(question.relevant))
            errors += (hit.score - (not question.relevant.isdisjoint(items)) for hit, items in hits)
    return fmean(recalls), fmean(errors)


def curve(tenant: Tenant, draws: int) -> dict[int, dict[str, float]]:
    """Each draw scores a fifth of the users, after labels from the others."""
    found: dict[int, list[tuple[float, float, bool]]] = {size: [] for size in (0, *SIZES)}
    folds = min(5, len(tenant.users))
    for draw in range(draws):
        scored = [user for user in tenant.users if user.number % folds == draw % folds]
        rest = [user for user in tenant.users if user.number % folds != draw % folds]
        labels = [(user, q, user.system.evidence(q)) for user in rest for q in user.haystack.questions]
        Random(draw).shuffle(labels)
        for size, trials in found.items():
            if size <= len(labels):
                adopted = tenant.tuned_on(labels[:size])
                trials.append((*(scores(scored) if adopted or not size else found[0][-1][:2]), adopted))
    return {
        size: dict(
            zip(("recall@10", "score error", "adopted"), map(fmean, zip(*trials, strict=True)), strict=True)
        )
        for size, trials in found.items()
        if len(trials) == draws
    }


def noise_adopted(tenant: Tenant, trials: int) -> int:
    """Each of 50 queries is given one of its first 20 hits, at random."""
    tenant.tuned_on([])
    shown = [
        (user, question, [hit.id for hit, _ in user.system.hits(question.query, 20)])
        for user in tenant.users
        for question in user.haystack.questions
    ]
    chance = Random(0)
    return sum(
        tenant.tuned_on([(user, q, [chance.choice(ids)]) for user, q, ids in chance.sample(shown, 50)])
        for _ in range(trials)
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", type=Path, nargs="+", help="each is left out of the fit in turn, and tuned on"
    )
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="data that is always in the fit")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--noise-trials", type=int, default=20, help="for each set")
    parser.add_argument("--picture", type=Path, help="write the learning curve here, as SVG")
    options = parser.parse_args()
    tenants = [Tenant(path) for path in options.sets]
    others = load(list(map(load_dataset, options.also)), lambda _: None)
    examples = collect([*others, *(user for tenant in tenants for user in tenant.users)])
    lines = {}
    for path, tenant in zip(options.sets, tenants, strict=True):
        with using(models_without(examples, tenant.name)):
            points, noise = curve(tenant, options.draws), noise_adopted(tenant, options.noise_trials)
        print(json.dumps({"set": path.stem, "by labels": points, "noise adopted": noise}), flush=True)
        lines[path.stem.removesuffix("-dev")] = [(size, one["recall@10"]) for size, one in points.items()]
    if options.picture:
        chart = str(line_chart(lines, x_label="Labelled queries", y_label="Recall@10 for other users"))
        opening = '<svg xmlns="http://www.w3.org/2000/svg" style="background: white" '
        options.picture.write_text(chart.replace("<svg ", opening, 1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
