"""Run systems over a data set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Question
from mnemeter.evaluation.run.checkpoints import Checkpoints, Outcome
from mnemeter.evaluation.run.outcome import Cutoffs, Evaluation, SystemResult, means, score, unscorable
from mnemeter.evaluation.run.trial import open_trial
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput

Progress = Callable[[str, int, int], None]
"""Told the system's name, the questions it has answered, and how many there are over all runs."""


def evaluate(
    dataset: Dataset,
    systems: Sequence[SystemSpec],
    *,
    ks: Sequence[int] = (5, 10),
    runs: int = 1,
    own_k: bool = False,
    checkpoints: Checkpoints | None = None,
    progress: Progress = lambda name, done, total: None,
) -> Evaluation:
    """A system that raises is recorded as failed, and the others still run.

    `own_k` asks for the `@k` metrics even if no question has its own k.
    """
    _check_arguments(systems, ks, runs)
    survey = dataset.survey()
    if not survey.questions:
        raise InvalidInput(f"{dataset.name} has no question to score. Add one that names its evidence.")
    for spec in systems:
        if spec.check:
            spec.check(dataset)
    cutoffs = Cutoffs(tuple(sorted(set(ks))), survey.has_own_k or own_k)
    runner = _Runner(dataset, cutoffs, runs, survey.questions, checkpoints, progress)
    results = {spec.name: runner.run(spec) for spec in systems}
    for result in results.values():
        if checkpoints and not result.failure:
            checkpoints.discard(result.spec)
    return Evaluation(dataset, survey, cutoffs, results)


def _check_arguments(systems: Sequence[SystemSpec], ks: Sequence[int], runs: int) -> None:
    if not ks or min(ks) < 1 or max(ks) > limits.K:
        raise InvalidInput(f"Give at least one k, each from 1 to {limits.K:,}; not {list(ks)}.")
    if runs < 1:
        raise InvalidInput(f"Ask for at least one run; not {runs}.")
    if len({spec.name for spec in systems}) < len(systems):
        raise InvalidInput("Two systems have the same name. Give each its own.")


class _SystemFailed(Exception):
    """Keeps a system's faults apart from the data set's and ours."""


@dataclass(frozen=True, slots=True)
class _Runner:
    dataset: Dataset
    cutoffs: Cutoffs
    runs: int
    questions: int
    checkpoints: Checkpoints | None
    progress: Progress

    def run(self, spec: SystemSpec) -> SystemResult:
        self._report(spec, 0)
        try:
            first = self._run_once(spec, 0)
            later = [self._run_once(spec, run).runs[0] for run in range(1, self.runs)]
        except _SystemFailed as failure:
            return SystemResult(spec, failure=str(failure))
        return replace(first, runs=(*first.runs, *later))

    def _run_once(self, spec: SystemSpec, run: int) -> SystemResult:
        outcomes = []
        done = run * self.questions
        for haystack in self.dataset.haystacks():
            if haystack.questions or (haystack.unanswerable and haystack.items and run == 0):
                outcomes.append(self._load_or_ask(spec, haystack, run, done))
                done += len(haystack.questions)
                self._report(spec, done)
        replies = [retrieval for outcome in outcomes for retrieval in outcome.retrievals]
        scored = tuple(score(r, self.cutoffs, uncut=spec.uncut) for r in replies if r.question.relevant)
        if fault := unscorable([row.retrieval for row in scored]):
            raise _SystemFailed(fault)
        return SystemResult(
            spec,
            scored,
            sum(outcome.ingest_seconds for outcome in outcomes),
            runs=({name: mean.mean for name, mean in means(scored).items()},),
            unanswerable=tuple(reply for reply in replies if not reply.question.relevant),
            rewrites=any(outcome.rewrites for outcome in outcomes),
        )

    def _load_or_ask(self, spec: SystemSpec, haystack: Haystack, run: int, done: int) -> Outcome:
        def ask() -> Outcome:
            try:
                return self._ask(spec, haystack, run == 0, lambda asked: self._report(spec, done + asked))
            except (Exception, SystemExit) as error:  # anyone's code runs here
                raise _SystemFailed(f"{type(error).__name__} in haystack {haystack.id}: {error}") from error

        if not self.checkpoints:
            return ask()
        return self.checkpoints.load_or_run(spec, haystack, (self.dataset.sha256, self.cutoffs, run), ask)

    def _ask(self, spec: SystemSpec, haystack: Haystack, first: bool, tick: Callable[[int], None]) -> Outcome:
        """The scored searches come first, so that the rest cannot sway a system that learns from use."""
        depth = partial(self._depth, spec, haystack)
        with open_trial(spec, haystack) as trial:
            replies = []
            for question in haystack.questions:
                replies.append(trial.ask(question, depth(question)))
                tick(len(replies))
            if first:
                unanswerable = [trial.ask(question, depth(question)) for question in haystack.unanswerable]
                budgets = map(trial.budget_recall, haystack.questions)
                replies = [replace(r, budget_recall=b) for r, b in zip(replies, budgets, strict=True)]
                replies += unanswerable
        return Outcome(tuple(replies), trial.ingest_seconds, trial.rewrites)

    def _depth(self, spec: SystemSpec, haystack: Haystack, question: Question) -> int:
        return len(haystack.items) if spec.uncut else max(self.cutoffs.of(question).values())

    def _report(self, spec: SystemSpec, done: int) -> None:
        self.progress(spec.name, done, self.questions * self.runs)
