"""Replay queries against a store, so that every point of the curve scores the same questions.

One replay would mix the store's age with the difficulty of whichever questions come next. So the questions
are dealt into blocks, and as many fresh stores each start at another block and go round: a Latin square.
At every step, each question is asked of exactly one store.
"""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Question
from mnemeter.evaluation.run.outcome import Retrieval, unscorable
from mnemeter.evaluation.run.runner import Progress
from mnemeter.evaluation.run.trial import open_trial
from mnemeter.evaluation.scoring.measures import Cut, recall
from mnemeter.evaluation.studies.study import check_systems
from mnemeter.evaluation.systems import SystemSpec
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Plan:
    blocks: tuple[tuple[Question, ...], ...]
    steps: int
    k: int
    seed: int

    @property
    def questions(self) -> int:
        return sum(map(len, self.blocks))

    def queries_after(self, steps: int) -> float:
        """What a store has answered by then, on average."""
        return steps * self.questions / len(self.blocks)


@dataclass(frozen=True, slots=True)
class Curve:
    spec: SystemSpec
    steps: tuple[Mapping[str, Cut], ...] = ()
    """At each step, what came back for each question id."""
    failure: str | None = None

    def recalls(self, step: int) -> list[float]:
        """In the same order of questions at every step."""
        return [recall(cut) for _, cut in sorted(self.steps[step].items())]


@dataclass(frozen=True, slots=True)
class Drift:
    dataset: Dataset
    haystack: Haystack
    plan: Plan
    curves: tuple[Curve, ...]


def measure_drift(
    dataset: Dataset,
    systems: Sequence[SystemSpec],
    *,
    haystack: str | None = None,
    queries: int = 300,
    stores: int = 4,
    k: int = 5,
    seed: int = 0,
    progress: Progress = lambda name, done, total: None,
) -> Drift:
    """Each of `stores` fresh stores answers about `queries` queries. A system that raises has no curve."""
    if queries < 1 or stores < 1 or not 1 <= k <= limits.K:
        raise InvalidInput(f"Queries and stores must be at least 1, and k from 1 to {limits.K:,}.")
    chosen = _choose(dataset, haystack)
    check_systems(systems, dataset)
    questions = random.Random(seed).sample(chosen.questions, len(chosen.questions))
    stores = min(stores, len(questions))
    blocks = tuple(tuple(questions[start::stores]) for start in range(stores))
    plan = Plan(blocks, max(2, math.ceil(queries * stores / len(questions))), k, seed)
    return Drift(dataset, chosen, plan, tuple(_replay(spec, chosen, plan, progress) for spec in systems))


def _choose(dataset: Dataset, wanted: str | None) -> Haystack:
    others = []
    for haystack in dataset.haystacks():
        if haystack.questions:
            if wanted in (None, haystack.id):
                return haystack
            others.append(haystack.id)
    if not others:
        raise InvalidInput(f"{dataset.name} has no question to score. Add one that names its evidence.")
    raise InvalidInput(f"No haystack {wanted!r} has questions. Choose one such as {', '.join(others[:10])}.")


def _replay(spec: SystemSpec, haystack: Haystack, plan: Plan, progress: Progress) -> Curve:
    steps: tuple[dict[str, Cut], ...] = tuple({} for _ in range(plan.steps))
    depth = len(haystack.items) if spec.uncut else plan.k
    stores = len(plan.blocks)
    first: list[Retrieval] = []
    for store in range(stores):
        progress(spec.name, store, stores)
        try:
            with open_trial(spec, haystack) as trial:
                for step, cuts in enumerate(steps):
                    for question in plan.blocks[(store + step) % stores]:
                        retrieval = trial.ask(question, depth)
                        cuts[question.id] = retrieval.cut(depth)
                        if not step:
                            first.append(retrieval)
        except (Exception, SystemExit) as error:  # anyone's code runs here
            return Curve(spec, failure=f"{type(error).__name__}: {error}")
    fault = unscorable(first)
    return Curve(spec, failure=fault) if fault else Curve(spec, steps)
