"""Ask an agent the same questions with no memory, with each system's recall, and with the whole history."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question
from mnemeter.evaluation.run.runner import Progress
from mnemeter.evaluation.run.trial import open_trial
from mnemeter.evaluation.studies.study import check_systems
from mnemeter.evaluation.studies.tasks.agents import Agent
from mnemeter.evaluation.studies.tasks.graders import Grader
from mnemeter.evaluation.systems import SystemSpec
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput
from mnemeter.text.tokens import estimate_tokens

NO_MEMORY = "no memory"
WHOLE_HISTORY = "whole history"

Source = Callable[[Haystack], Iterator[list[str]]]
"""The memories for each question of a haystack, in order."""


@dataclass(frozen=True, slots=True)
class Settings:
    k: int = 10
    runs: int = 3
    limit: int | None = None
    """Ask only this many questions, drawn at random."""
    history_tokens: int | None = None
    """Keep only the end of a longer history."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("k", "runs", "limit", "history_tokens"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InvalidInput(f"{name} must be at least 1, not {value}.")
        if self.k > limits.K:
            raise InvalidInput(f"k can be at most {limits.K:,}, not {self.k}.")


@dataclass(frozen=True, slots=True)
class Attempts:
    """One question under one condition, with an answer and a score for each run."""

    haystack: str
    question: Question
    tokens: int
    answers: tuple[str, ...]
    scores: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Condition:
    """One that failed keeps the answers it got, but is not scored."""

    name: str
    attempts: tuple[Attempts, ...]
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Outcomes:
    dataset: Dataset
    systems: tuple[SystemSpec, ...]
    agent: Agent
    grader: Grader
    settings: Settings
    questions: int
    conditions: tuple[Condition, ...]


def run_tasks(
    dataset: Dataset,
    systems: Sequence[SystemSpec],
    agent: Agent,
    grader: Grader,
    settings: Settings,
    progress: Progress = lambda name, done, total: None,
) -> Outcomes:
    """An error in a system, the agent or the grader fails that condition, and the others still run."""
    chosen = _choose_questions(dataset, settings)
    check_systems(systems, dataset)
    sources: dict[str, Source] = {
        NO_MEMORY: lambda haystack: ([] for _ in haystack.questions),
        **{spec.name: partial(_recalled, spec, settings.k) for spec in systems},
        WHOLE_HISTORY: partial(_history, settings.history_tokens),
    }
    conditions = []
    for name, source in sources.items():
        attempts: list[Attempts] = []
        failure = None
        progress(name, 0, len(chosen))
        try:
            for haystack in _narrowed(dataset, chosen):
                for question, memories in zip(haystack.questions, source(haystack), strict=True):
                    attempts.append(_attempt(haystack, question, memories, agent, grader, settings.runs))
                    progress(name, len(attempts), len(chosen))
        except (Exception, SystemExit) as error:  # anyone's code runs here
            failure = f"{type(error).__name__} after {len(attempts)} of {len(chosen)} questions: {error}"
        conditions.append(Condition(name, tuple(attempts), failure))
    return Outcomes(dataset, tuple(systems), agent, grader, settings, len(chosen), tuple(conditions))


def _choose_questions(dataset: Dataset, settings: Settings) -> frozenset[str]:
    ids = [
        question.id
        for haystack in dataset.haystacks()
        for question in haystack.questions
        if question.answer and question.answer.strip()
    ]
    if not ids:
        raise InvalidInput(f"No question in {dataset.name} has both evidence and an `answer`. Add answers.")
    return frozenset(random.Random(settings.seed).sample(ids, min(settings.limit or len(ids), len(ids))))


def _narrowed(dataset: Dataset, chosen: frozenset[str]) -> Iterator[Haystack]:
    for haystack in dataset.haystacks():
        if questions := tuple(question for question in haystack.questions if question.id in chosen):
            yield replace(haystack, questions=questions)


def _memory(item: Item) -> str:
    return f"[{item.at:%Y-%m-%d}] {item.spoken_text}" if item.at else item.spoken_text


def _recalled(spec: SystemSpec, k: int, haystack: Haystack) -> Iterator[list[str]]:
    """A system that rewrites what it stores gives the agent its own words, not its sources'."""
    texts = {item.id: _memory(item) for item in haystack.items}
    depth = len(haystack.items) if spec.uncut else k
    recalled = []
    with open_trial(spec, haystack) as trial:
        for question in haystack.questions:
            trial.ask(question, depth)
            entries = list(dict.fromkeys(trial.asked[question.id][0]))[:depth]
            recalled.append([texts[entry] if isinstance(entry, str) else entry.text for entry in entries])
    return iter(recalled)


def _history(budget: int | None, haystack: Haystack) -> Iterator[list[str]]:
    for question in haystack.questions:
        memories = [_memory(item) for item in haystack.items if question.trust.allows(item)]
        totals = accumulate(map(estimate_tokens, reversed(memories)))
        kept = sum(budget is None or total <= budget for total in totals)
        yield memories[len(memories) - kept :]


def _attempt(
    haystack: Haystack, question: Question, memories: list[str], agent: Agent, grader: Grader, runs: int
) -> Attempts:
    asked = f"[{question.asked_at:%Y-%m-%d}] {question.text}" if question.asked_at else question.text
    answers, scores = [], []
    for _ in range(runs):
        answer = agent.answer(asked, list(memories))
        if not isinstance(answer, str):
            raise InvalidInput(f"The agent returned {answer!r:.80}. It must return a string.")
        score = float(grader.grade(question.text, question.answer or "", answer))
        if not 0 <= score <= 1:
            raise InvalidInput(f"The grader returned {score}. It must return a number from 0 to 1.")
        answers.append(answer)
        scores.append(score)
    return Attempts(haystack.id, question, sum(map(estimate_tokens, memories)), tuple(answers), tuple(scores))
