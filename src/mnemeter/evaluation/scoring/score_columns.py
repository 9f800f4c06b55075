"""Read a system's per-question scores back out of a report, this run's or an earlier one's."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from mnemeter.evaluation.scoring.statistics import interval

Document = dict[str, Any]


def scored_systems(document: Document) -> dict[str, Document]:
    return {name: system for name, system in document["systems"].items() if "failure" not in system}


def systems_under_test(document: Document) -> dict[str, Document]:
    return {name: system for name, system in scored_systems(document).items() if not system["baseline"]}


def summarise(questions: Iterable[Document]) -> Document:
    """Each metric's mean, interval and n, over the questions that have it."""
    columns: dict[str, tuple[list[float], list[str]]] = {}
    for question in questions:
        for metric, value in question["metrics"].items():
            values, clusters = columns.setdefault(metric, ([], []))
            values.append(value)
            clusters.append(question["haystack"])
    summary = {}
    for metric, (values, clusters) in columns.items():
        found = interval(values, clusters)
        summary[metric] = {**asdict(found), "low": max(0.0, found.low), "n": len(values)}
    return summary


def pair(first: Document, second: Document, metric: str) -> tuple[list[float], list[float], list[str]]:
    """Two systems' scores on the same questions, and those questions' haystacks."""
    ids = sorted(first["questions"])
    a, b = ([system["questions"][one]["metrics"][metric] for one in ids] for system in (first, second))
    return a, b, [first["questions"][one]["haystack"] for one in ids]
