"""Ask an agent the same questions with no memory, with each system's recall, and with the whole history."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Question
from mnemeter.evaluation.run.checkpoints import replies_key
from mnemeter.evaluation.run.runner import Progress
from mnemeter.evaluation.studies.study import check_systems
from mnemeter.evaluation.studies.tasks import memories
from mnemeter.evaluation.studies.tasks.agents import Agent
from mnemeter.evaluation.studies.tasks.graders import NO_ANSWER, Grader
from mnemeter.evaluation.studies.tasks.journal import Journal
from mnemeter.evaluation.systems import SystemSpec
from mnemeter.llm.chat import ModelError
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput
from mnemeter.text.tokens import estimate_tokens

NO_MEMORY = "no memory"
WHOLE_HISTORY = "whole history"
_LIVE_BUDGET = 2000
_MOST_UNGRADED_IN_A_ROW = 5


@dataclass(frozen=True, slots=True)
class Settings:
    k: int = 10
    runs: int = 3
    limit: int | None = None
    """Ask only this many questions, drawn at random."""
    history_tokens: int | None = None
    """Keep only the end of a longer history."""
    seed: int = 0
    budget: int | None = None
    """mnemeter gives `load_context` within so many tokens, instead of its first k hits."""
    ask_unanswerable: bool = True

    def __post_init__(self) -> None:
        for name in ("k", "runs", "limit", "history_tokens", "budget"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InvalidInput(f"{name} must be at least 1, not {value}.")
        if self.k > limits.K:
            raise InvalidInput(f"k can be at most {limits.K:,}, not {self.k}.")

    def for_live_store(self, systems: Sequence[SystemSpec]) -> Settings:
        """As an application uses it. Its whole history would fit no prompt, so that gets the same budget."""
        budget = self.budget or _LIVE_BUDGET
        live = replace(self, budget=budget, history_tokens=self.history_tokens or budget)
        return live if any(map(live.loads_context, systems)) else replace(live, budget=self.budget)

    def loads_context(self, spec: SystemSpec) -> bool:
        return self.budget is not None and spec.name.partition(":")[0] == "mnemeter"


@dataclass(frozen=True, slots=True)
class Attempts:
    """One question under one condition, with an answer and a score for each run. None is ungraded."""

    haystack: str
    question: Question
    tokens: int
    answers: tuple[str, ...]
    scores: tuple[float | None, ...]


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
    unanswerable: int
    """How many of the questions."""
    conditions: tuple[Condition, ...]


def run_tasks(
    dataset: Dataset,
    systems: Sequence[SystemSpec],
    agent: Agent,
    grader: Grader,
    settings: Settings,
    progress: Progress = lambda name, done, total: None,
    journal: Journal | None = None,
) -> Outcomes:
    """An error in a system, the agent or the grader fails that condition, and the others still run."""
    journal = journal or Journal()
    answerable, unanswerable = _choose_questions(dataset, settings)
    chosen = answerable | unanswerable
    check_systems(systems, dataset)
    sources: dict[str, memories.Source] = {
        NO_MEMORY: memories.nothing,
        **{spec.name: partial(_from_system, spec, settings, journal) for spec in systems},
        WHOLE_HISTORY: partial(memories.history, settings.history_tokens),
    }
    if len(sources) < len(systems) + 2:
        raise InvalidInput("Two conditions have the same name. Give each system its own.")
    if settings.budget and not any(map(settings.loads_context, systems)):
        raise InvalidInput("--budget is for mnemeter's load_context. Add --system mnemeter, or leave it out.")
    conditions = []
    for name, source in sources.items():
        examiner = _Examiner(name, agent, grader, settings.runs, journal)
        attempts: list[Attempts] = []
        failure = None
        progress(name, 0, len(chosen))
        try:
            for haystack in _narrowed(dataset, chosen):
                for question, given in zip(haystack.questions, source(haystack), strict=True):
                    attempts.append(examiner.attempt(haystack, question, given))
                    progress(name, len(attempts), len(chosen))
            examiner.require_a_grade()
        except (Exception, SystemExit) as error:  # anyone's code runs here
            failure = f"{type(error).__name__} after {len(attempts)} of {len(chosen)} questions: {error}"
        conditions.append(Condition(name, tuple(attempts), failure))
    counts = len(chosen), len(unanswerable)
    return Outcomes(dataset, tuple(systems), agent, grader, settings, *counts, tuple(conditions))


def _choose_questions(dataset: Dataset, settings: Settings) -> tuple[set[str], set[str]]:
    """The ids of answerable and of unanswerable ones. A sample keeps their proportion."""
    answerable: list[str] = []
    unanswerable: list[str] = []
    for haystack in dataset.haystacks():
        answerable += [one.id for one in haystack.questions if one.answer and one.answer.strip()]
        if settings.ask_unanswerable and haystack.items:
            unanswerable += [one.id for one in haystack.unanswerable]
    if not answerable:
        raise InvalidInput(f"No question in {dataset.name} has both evidence and an `answer`. Add answers.")
    total = len(answerable) + len(unanswerable)
    wanted = min(settings.limit or total, total)
    share = wanted * len(unanswerable) // total
    draw = random.Random(settings.seed).sample
    return set(draw(answerable, wanted - share)), set(draw(unanswerable, share))


def _narrowed(dataset: Dataset, chosen: set[str]) -> Iterator[Haystack]:
    """With the chosen questions of both kinds under `questions`, and the answer that each should get."""
    for haystack in dataset.haystacks():
        declined = (replace(question, answer=NO_ANSWER) for question in haystack.unanswerable)
        if questions := tuple(one for one in (*haystack.questions, *declined) if one.id in chosen):
            yield replace(haystack, questions=questions, unanswerable=())


def _from_system(
    spec: SystemSpec, settings: Settings, journal: Journal, haystack: Haystack
) -> list[list[str]]:
    if settings.budget and settings.loads_context(spec):
        ask = partial(memories.loaded_context, spec, settings.budget, haystack)
    else:
        ask = partial(memories.recalled, spec, settings.k, haystack)
    if spec.source is None:
        return ask()
    return journal.once(replies_key(spec, haystack, (spec.name, settings.k, settings.budget)), ask)


class _Examiner:
    """Gets and grades the answers of one condition."""

    def __init__(self, condition: str, agent: Agent, grader: Grader, runs: int, journal: Journal) -> None:
        self._condition = condition
        self._agent = agent
        self._grader = grader
        self._runs = runs
        self._journal = journal
        self._faults: list[ModelError] = []
        """The judge's, since its last verdict."""
        self._has_graded = False

    def attempt(self, haystack: Haystack, question: Question, given: list[str]) -> Attempts:
        asked = f"[{question.asked_at:%Y-%m-%d}] {question.text}" if question.asked_at else question.text
        agent = self._agent.name, self._agent.config, self._agent.source
        answers, scores = [], []
        for run in range(self._runs):
            place = self._condition, question.id, run
            answer = self._journal.once((place, agent, asked, given), lambda: self._answer(asked, given))
            answers.append(answer)
            scores.append(self._score(place, question, answer))
        return Attempts(
            haystack.id, question, sum(map(estimate_tokens, given)), tuple(answers), tuple(scores)
        )

    def require_a_grade(self) -> None:
        if not self._has_graded:
            raise ModelError(f"No answerable question was graded. {''.join(map(str, self._faults[-1:]))}")

    def _answer(self, asked: str, given: list[str]) -> str:
        answer = self._agent.answer(asked, list(given))
        if not isinstance(answer, str):
            raise InvalidInput(f"The agent returned {answer!r:.80}. It must return a string.")
        return answer

    def _score(self, place: object, question: Question, answer: str) -> float | None:
        case = question.text, question.answer or "", answer
        grader = self._grader.name, self._grader.definition, self._grader.source
        try:
            score = self._journal.once((place, grader, case), lambda: self._grade(*case))
        except ModelError as fault:
            self._faults.append(fault)
            # Counted in questions, since the runs of one may all trip the judge alike.
            if len(self._faults) >= _MOST_UNGRADED_IN_A_ROW * self._runs:
                raise
            return None
        self._faults.clear()
        self._has_graded |= bool(question.relevant)
        return score

    def _grade(self, question: str, expected: str, given: str) -> float:
        score = float(self._grader.grade(question, expected, given))
        if not 0 <= score <= 1:
            raise InvalidInput(f"The grader returned {score}. It must return a number from 0 to 1.")
        return score
