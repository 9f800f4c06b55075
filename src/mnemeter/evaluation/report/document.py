"""The content of report.json. A new section is a function and a row in SECTIONS or SYSTEM_SECTIONS."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict
from importlib.metadata import version
from statistics import median
from typing import Any

from mnemeter.evaluation.measures import MEASURES, TOKEN_COUNTER
from mnemeter.evaluation.results import Evaluation, Scored, SystemResult, means

Document = dict[str, Any]


def _metrics(scored: Iterable[Scored]) -> Document:
    return {name: asdict(mean) for name, mean in means(scored).items()}


def _categories(result: SystemResult, _: Evaluation) -> Document:
    groups: dict[str, list[Scored]] = {}
    for row in result.scored:
        if category := row.retrieval.question.category:
            groups.setdefault(category, []).append(row)
    return {category: _metrics(groups[category]) for category in sorted(groups)}


def _questions(result: SystemResult, evaluation: Evaluation) -> Document:
    """Even an uncut ranking is listed only to the largest k; its run file has the rest."""
    rows = {}
    for row in result.scored:
        question = row.retrieval.question
        depth = max(evaluation.cutoffs.of(question).values())
        rows[question.id] = {
            "haystack": row.retrieval.haystack,
            "expected": sorted(question.relevant),
            "returned": list(row.retrieval.ranking[:depth]),
            "metrics": dict(row.metrics),
        }
    return rows


def _timings(result: SystemResult, _: Evaluation) -> Document:
    return {
        "ingest_seconds": result.ingest_seconds,
        "median_search_seconds": median(row.retrieval.seconds for row in result.scored),
    }


SYSTEM_SECTIONS: dict[str, Callable[[SystemResult, Evaluation], Any]] = {
    "metrics": lambda result, _: _metrics(result.scored),
    "categories": _categories,
    "timings": _timings,
    "questions": _questions,
}


def _system(result: SystemResult, evaluation: Evaluation) -> Document:
    spec = result.spec
    about = {"baseline": spec.baseline, "uncut": spec.uncut, "config": dict(spec.config)}
    if result.failure:
        return {**about, "failure": result.failure}
    return {**about, **{name: section(result, evaluation) for name, section in SYSTEM_SECTIONS.items()}}


def _dataset(evaluation: Evaluation) -> Document:
    fields = ("name", "format", "sha256", "labelled_by", "licence")
    return {**{name: getattr(evaluation.dataset, name) for name in fields}, **asdict(evaluation.survey)}


def _configuration(evaluation: Evaluation) -> Document:
    return {
        "mnemeter_version": version("mnemeter"),
        "cutoffs": evaluation.cutoffs.labels,
        "token_counter": TOKEN_COUNTER,
    }


SECTIONS: dict[str, Callable[[Evaluation], Any]] = {
    "dataset": _dataset,
    "configuration": _configuration,
    "definitions": lambda _: {measure.name: measure.definition for measure in MEASURES},
    "systems": lambda run: {name: _system(result, run) for name, result in run.systems.items()},
}


def build_document(evaluation: Evaluation) -> Document:
    return {name: section(evaluation) for name, section in SECTIONS.items()}
