"""The tables and notes that the terminal and the page both show, as plain strings."""

from __future__ import annotations

from dataclasses import dataclass

from mnemeter.evaluation.report.columns import Document
from mnemeter.evaluation.results import OWN_K

_HEADLINE_MEASURES = ("recall", "precision", "mrr", "ndcg", "tokens")


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def _figure(measure: str, mean: float) -> str:
    return f"{mean:,.0f}" if measure == "tokens" else f"{mean:.3f}"


def _title(cutoff: str) -> str:
    return "At each question's own k" if cutoff == OWN_K else f"At k = {cutoff}"


def _scored_systems(document: Document) -> dict[str, Document]:
    return {
        f"{name} (uncut)" if system["uncut"] else name: system
        for name, system in document["systems"].items()
        if "failure" not in system
    }


def headline_tables(document: Document) -> list[Table]:
    """One for each cut-off; none if every system failed."""
    tables = []
    for cutoff in document["configuration"]["cutoffs"]:
        rows = []
        for name, system in _scored_systems(document).items():
            cells = {measure: system["metrics"][f"{measure}@{cutoff}"] for measure in _HEADLINE_MEASURES}
            figures = [_figure(measure, cell["mean"]) for measure, cell in cells.items()]
            rows.append([name, *figures, str(cells["recall"]["n"])])
        if rows:
            tables.append(Table(_title(cutoff), ["system", *_HEADLINE_MEASURES, "n"], rows))
    return tables


def category_tables(document: Document) -> list[Table]:
    """Recall at the last cut-off; no table if the questions have no categories."""
    metric = f"recall@{document['configuration']['cutoffs'][-1]}"
    systems = _scored_systems(document)
    rows = []
    for category in next((system["categories"] for system in systems.values()), ()):
        cells = [system["categories"][category][metric] for system in systems.values()]
        rows.append([category, *(_figure("recall", cell["mean"]) for cell in cells), str(cells[0]["n"])])
    return [Table(f"{metric} by category", ["category", *systems, "n"], rows)] if rows else []


def dataset_notes(document: Document) -> list[str]:
    dataset = document["dataset"]
    counts = {
        "haystacks": dataset["haystacks"],
        "items": dataset["items"],
        "scored questions": dataset["questions"],
        "unanswerable, not scored": dataset["unanswerable"],
    }
    return [
        "; ".join(f"{name}: {count:,}" for name, count in counts.items()).capitalize(),
        *(f"{name.capitalize()}: {count:,}" for name, count in dataset["label_counts"].items()),
        f"Labels: {dataset['labelled_by']}. Licence: {dataset['licence']}",
    ]
