"""report.html: one file that loads nothing else."""

from __future__ import annotations

from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from mnemeter.evaluation.report import tables
from mnemeter.evaluation.report.plots import interval_chart, line_chart
from mnemeter.evaluation.run.outcome import BUDGETS
from mnemeter.evaluation.scoring.score_columns import Document, scored_systems
from mnemeter.evaluation.scoring.statistics import Interval

_MOST_QUESTIONS, _MOST_OF_A_BASELINE = 200, 50
_PAIRED_NOTE = (
    "The first system's score minus the second's, on the same questions. "
    "The p-values are corrected for all the tests in this table; the intervals are not."
)


@dataclass(frozen=True, slots=True)
class _Section:
    table: tables.Table
    note: str = ""
    chart: str = ""


def _headlines(document: Document) -> list[_Section]:
    sections = []
    found = tables.headline_tables(document)
    for cutoff, table in zip(document["configuration"]["cutoffs"], found, strict=False):
        systems = tables.labelled_systems(document)
        cells = {name: system["metrics"][f"recall@{cutoff}"] for name, system in systems.items()}
        intervals = {name: Interval(cell["mean"], cell["low"], cell["high"]) for name, cell in cells.items()}
        chart = interval_chart(intervals, x_label=f"recall@{cutoff}, with its 95% interval")
        sections.append(_Section(table, chart=chart))
    return sections


def _budgets(document: Document) -> _Section:
    everything = document["dataset"]["tokens_to_send_everything"]
    series: dict[str, list[tuple[float, float]]] = {
        name: [
            (size, cell["mean"]) for size in BUDGETS if (cell := one["metrics"].get(f"budget_recall@{size}"))
        ]
        for name, one in tables.labelled_systems(document).items()
        if not one["uncut"]
    }
    series["whole haystack"] = [(max(everything, 1), 1.0)]
    note = (
        f"Sending the whole haystack costs {everything:,.0f} tokens a question. "
        f"Tokens are counted as {document['configuration']['token_counter']}."
    )
    chart = line_chart(series, x_label="token budget", y_label="evidence recall", log_x=True)
    return _Section(tables.budget_table(document), note, chart)


def _sections(document: Document) -> list[_Section]:
    rest = (tables.further_table, tables.category_table, tables.abstention_table, tables.runs_table)
    return [
        *_headlines(document),
        _Section(tables.comparison_table(document), _PAIRED_NOTE),
        _budgets(document),
        *(_Section(table(document)) for table in rest),
    ]


def _inspected(document: Document) -> dict[str, list[tuple[str, Document]]]:
    """Each system's worst questions. Those under test come first, and get more room."""
    systems = sorted(scored_systems(document).items(), key=lambda entry: entry[1]["baseline"])
    return {
        name: list(one["questions"].items())[: _MOST_OF_A_BASELINE if one["baseline"] else _MOST_QUESTIONS]
        for name, one in systems
        if not one["uncut"]
    }


def render_page(document: Document) -> str:
    environment = Environment(
        loader=PackageLoader("mnemeter.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        report=document,
        notes=tables.dataset_notes(document),
        sections=_sections(document),
        inspected=_inspected(document),
        recall=tables.last_recall(document),
    )
