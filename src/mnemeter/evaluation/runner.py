"""Run systems over a data set."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mnemeter.evaluation.data import Dataset, Haystack
from mnemeter.evaluation.results import Cutoffs, Evaluation, Scored, SystemResult, score
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.evaluation.trial import open_trial
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput

Progress = Callable[[str, int, int], None]
"""Told the system's name, the questions it has answered, and how many there are."""


def evaluate(
    dataset: Dataset,
    systems: Sequence[SystemSpec],
    *,
    ks: Sequence[int] = (5, 10),
    progress: Progress = lambda name, done, total: None,
) -> Evaluation:
    """A system that raises is recorded as failed, and the others still run."""
    if not ks or min(ks) < 1 or max(ks) > limits.K:
        raise InvalidInput(f"Give at least one k, each from 1 to {limits.K:,}; not {list(ks)}.")
    if len({spec.name for spec in systems}) < len(systems):
        raise InvalidInput("Two systems have the same name. Give each its own.")
    survey = dataset.survey()
    if not survey.questions:
        raise InvalidInput(f"{dataset.name} has no question to score. Add one that names its evidence.")
    cutoffs = Cutoffs(tuple(sorted(set(ks))), survey.has_own_k)
    results = {
        spec.name: _run(spec, dataset, cutoffs, lambda name, done: progress(name, done, survey.questions))
        for spec in systems
    }
    return Evaluation(dataset, survey, cutoffs, results)


def _run(
    spec: SystemSpec, dataset: Dataset, cutoffs: Cutoffs, progress: Callable[[str, int], None]
) -> SystemResult:
    scored: list[Scored] = []
    ingest_seconds = 0.0
    progress(spec.name, 0)
    for haystack in dataset.haystacks():
        if not haystack.questions:
            continue
        try:
            rows, seconds = _run_haystack(spec, haystack, cutoffs)
        except Exception as error:  # anyone's code runs here
            return SystemResult(spec, failure=f"{type(error).__name__} in haystack {haystack.id}: {error}")
        scored += rows
        ingest_seconds += seconds
        progress(spec.name, len(scored))
    return SystemResult(spec, tuple(scored), ingest_seconds)


def _run_haystack(spec: SystemSpec, haystack: Haystack, cutoffs: Cutoffs) -> tuple[list[Scored], float]:
    rows = []
    with open_trial(spec, haystack) as trial:
        for question in haystack.questions:
            depth = len(haystack.items) if spec.uncut else max(cutoffs.of(question).values())
            rows.append(score(trial.ask(question, depth), cutoffs, uncut=spec.uncut))
    return rows, trial.ingest_seconds
