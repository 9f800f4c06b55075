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
from mnemeter.evaluation.studies.drift.rounds import Lesson, teach, traffic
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
    rounds: int = 0
    """Of feedback and tuning. With any, the first step comes before them all."""
    per_round: int = 0

    @property
    def questions(self) -> int:
        return sum(map(len, self.blocks))

    def queries_after(self, steps: int) -> float:
        """What a store has answered by then, on average."""
        if self.rounds:
            return (steps - 1) * self.per_round
        return steps * self.questions / len(self.blocks)


@dataclass(frozen=True, slots=True)
class Curve:
    spec: SystemSpec
    steps: tuple[Mapping[str, Cut], ...] = ()
    """At each step, what came back for each question id."""
    failure: str | None = None
    lessons: tuple[Lesson, ...] = ()
    """With rounds, one for each block."""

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
    rounds: int = 0,
    progress: Progress = lambda name, done, total: None,
) -> Drift:
    """Each of `stores` fresh stores answers about `queries` queries. A system that raises has no curve."""
    if queries < 1 or stores < 1 or not 1 <= k <= limits.K:
        raise InvalidInput(f"Queries and stores must be at least 1, and k from 1 to {limits.K:,}.")
    if not 0 <= rounds <= queries:
        raise InvalidInput(f"Rounds must be from 0 to the number of queries, {queries:,}.")
    chosen = _choose(dataset, haystack)
    check_systems(systems, dataset)
    questions = random.Random(seed).sample(chosen.questions, len(chosen.questions))
    stores = min(stores, len(questions))
    blocks = tuple(tuple(questions[start::stores]) for start in range(stores))
    if not rounds:
        plan = Plan(blocks, max(2, math.ceil(queries * stores / len(questions))), k, seed)
    elif stores > 1:
        plan = Plan(blocks, rounds + 1, k, seed, rounds, math.ceil(queries / rounds))
    else:
        raise InvalidInput("Rounds keep some questions from each store, so they need two of each at least.")
    return Drift(dataset, chosen, plan, tuple(_curve(spec, chosen, plan, progress) for spec in systems))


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


def _curve(spec: SystemSpec, haystack: Haystack, plan: Plan, progress: Progress) -> Curve:
    depth = len(haystack.items) if spec.uncut else plan.k
    stores, parts = len(plan.blocks), plan.rounds or 1
    steps: list[list[Retrieval]] = [[] for _ in range(plan.steps)]
    lessons = []
    for store, block in enumerate(plan.blocks):

        def tick(done: int, before: int = store * parts) -> None:
            progress(spec.name, before + done, stores * parts)

        tick(0)
        try:
            if plan.rounds:
                replies, lesson = teach(spec, haystack, _traffic(plan, store), block, depth, tick)
                lessons.append(lesson)
            else:
                with open_trial(spec, haystack) as trial:
                    in_turn = (plan.blocks[(store + step) % stores] for step in range(plan.steps))
                    replies = [[trial.ask(question, depth) for question in asked] for asked in in_turn]
        except (Exception, SystemExit) as error:  # anyone's code runs here
            return Curve(spec, failure=f"{type(error).__name__}: {error}")
        for step, more in zip(steps, replies, strict=True):
            step += more
    if fault := unscorable(steps[0]):
        return Curve(spec, failure=fault)
    cuts = tuple({reply.question.id: reply.cut(depth) for reply in step} for step in steps)
    return Curve(spec, cuts, lessons=tuple(lessons))


def _traffic(plan: Plan, store: int) -> list[list[Question]]:
    others = [question for place, block in enumerate(plan.blocks) if place != store for question in block]
    return traffic(others, plan.rounds, plan.rounds * plan.per_round, plan.seed + store)
