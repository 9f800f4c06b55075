"""What the drift and task-outcome studies share: paired comparisons and a report of two files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.scoring.statistics import holm, interval, paired_test
from mnemeter.evaluation.systems import SystemSpec

Document = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True, slots=True)
class Study:
    title: str
    document: Document
    """The content of report.json."""
    tables: Sequence[Table]
    details: Sequence[Table] = ()
    """Long tables, for the page only."""
    chart: str = ""
    """Inline SVG, already escaped."""

    @property
    def failures(self) -> dict[str, str]:
        return {name: each["failure"] for name, each in self.document["systems"].items() if "failure" in each}

    def write(self, folder: Path) -> None:
        loader = PackageLoader("mnemeter.evaluation.report")
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        page = templates.get_template("study.html").render(study=self, report=self.document)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").write_text(json.dumps(self.document, indent=1) + "\n", "utf-8")
        (folder / "report.html").write_text(page, "utf-8", errors="replace")


def check_systems(systems: Sequence[SystemSpec], dataset: Dataset) -> None:
    for check in filter(None, (spec.check for spec in systems)):
        check(dataset)


def about(dataset: Dataset, configuration: Document) -> Document:
    return {
        "dataset": {name: getattr(dataset, name) for name in ("name", "sha256", "labelled_by", "licence")},
        "configuration": {"mnemeter_version": version("mnemeter"), **configuration},
    }


def mean_with_interval(values: Sequence[float], clusters: Sequence[str]) -> Document:
    return asdict(interval(values, clusters))


def compare(pairs: Sequence[tuple[list[float], list[float]]], clusters: Sequence[str]) -> list[Document]:
    """The first of each pair minus the second, with p corrected for the number of pairs."""
    tests = [paired_test(a, b, clusters) for a, b in pairs]
    return [
        {
            **asdict(test.interval),
            "p_holm": p,
            "better": sum(map(float.__gt__, a, b)),
            "worse": sum(map(float.__lt__, a, b)),
        }
        for (a, b), test, p in zip(pairs, tests, holm([test.p for test in tests]), strict=True)
    ]


def figure(estimate: Document) -> str:
    return "{mean:.3f} [{low:.3f}, {high:.3f}]".format_map(estimate)


def p_value(comparison: Document) -> str:
    return "<0.001" if comparison["p_holm"] < 0.001 else f"{comparison['p_holm']:.3f}"
