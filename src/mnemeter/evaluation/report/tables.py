"""The tables and notes that the terminal and the page both show, as plain strings."""

from __future__ import annotations

from dataclasses import dataclass

from mnemeter.evaluation.run.outcome import BUDGETS, OWN_K
from mnemeter.evaluation.scoring.score_columns import Document, scored_systems

_HEADLINE_MEASURES = ("recall", "precision", "mrr", "ndcg", "tokens")
_FURTHER_MEASURES = (
    "recall",
    "audited_recall",
    "any_hit",
    "all_hit",
    "conversation_recall",
    "stale_share",
    "stale_leads",
)


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def _figure(measure: str, mean: float) -> str:
    return f"{mean:,.0f}" if measure == "tokens" else f"{mean:.3f}"


def _title(cutoff: str) -> str:
    return "At each question's own k" if cutoff == OWN_K else f"At k = {cutoff}"


def labelled_systems(document: Document) -> dict[str, Document]:
    """Best first. One with no cut-off would look like the winner, so it is shown only if it is alone."""
    scored, metric = scored_systems(document), last_recall(document)
    ranked = [(name, system) for name, system in scored.items() if not system["uncut"]]
    ranked.sort(key=lambda entry: -entry[1]["metrics"][metric]["mean"])
    return dict(ranked) or {f"{name} (uncut)": system for name, system in scored.items()}


def _cell(measure: str, cell: Document) -> str:
    """The interval goes on a second line. Tokens are a cost, not a score, and need none."""
    mean, low, high = (_figure(measure, cell[part]) for part in ("mean", "low", "high"))
    return mean if measure == "tokens" else f"{mean}\n{low}–{high}"


def _optional(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def last_recall(document: Document) -> str:
    return f"recall@{document['configuration']['cutoffs'][-1]}"


def headline_tables(document: Document) -> list[Table]:
    """One for each cut-off; none if every system failed."""
    tables = []
    for cutoff in document["configuration"]["cutoffs"]:
        rows = []
        for name, system in labelled_systems(document).items():
            cells = {measure: system["metrics"][f"{measure}@{cutoff}"] for measure in _HEADLINE_MEASURES}
            figures = [_cell(measure, cell) for measure, cell in cells.items()]
            rows.append([name, *figures, str(cells["recall"]["n"])])
        if rows:
            tables.append(
                Table(f"{_title(cutoff)}, with 95% intervals", ["system", *_HEADLINE_MEASURES, "n"], rows)
            )
    return tables


def comparison_table(document: Document) -> Table:
    rows = []
    for one in document["comparisons"]:
        relation = "beats" if one["difference"] > 0 else "trails"
        verdict = f"{one['system']} {relation} {one['against']}"
        if not one["significant"]:
            verdict = f"{one['system']} and {one['against']} are too close to call"
        difference = f"{one['difference']:+.3f}\n{one['low']:+.3f} to {one['high']:+.3f}"
        p = "< 0.001" if one["p_holm"] < 0.001 else f"{one['p_holm']:.3f}"
        rows.append([f"{verdict}\n{one['metric']}", difference, p])
    return Table("Head to head", ["verdict", "difference", "p (Holm)"], rows)


def _across_systems(title: str, heading: str, rows: dict[str, list[Document]], names: list[str]) -> Table:
    cells = [[label, *(_cell("", cell) for cell in row), str(row[0]["n"])] for label, row in rows.items()]
    return Table(title, [heading, *names, "n"], cells)


def _metric_table(systems: dict[str, Document], title: str, metrics: list[str]) -> Table:
    rows = {
        metric: [system["metrics"][metric] for system in systems.values()]
        for metric in metrics
        if systems and all(metric in system["metrics"] for system in systems.values())
    }
    return _across_systems(title, "metric", rows, list(systems))


def further_table(document: Document) -> Table:
    cutoff = document["configuration"]["cutoffs"][-1]
    return _metric_table(
        labelled_systems(document),
        "Other views of recall",
        [f"{name}@{cutoff}" for name in _FURTHER_MEASURES],
    )


def budget_table(document: Document) -> Table:
    ranked = {name: system for name, system in labelled_systems(document).items() if not system["uncut"]}
    table = _metric_table(ranked, "Recall by token budget", [f"budget_recall@{size}" for size in BUDGETS])
    rows = [[metric.partition("@")[2], *cells] for metric, *cells in table.rows]
    return Table(table.title, ["tokens", *table.header[1:]], rows)


def category_table(document: Document) -> Table:
    """In the order of the first system under test."""
    metric, systems = last_recall(document), labelled_systems(document)
    leading = sorted(systems.values(), key=lambda system: system["baseline"])
    rows = {
        category: [system["categories"][category][metric] for system in systems.values()]
        for category in (leading[0]["categories"] if leading else ())
    }
    return _across_systems(f"{metric} by category, worst first", "category", rows, list(systems))


def abstention_table(document: Document) -> Table:
    fields = ("empty_when_unanswerable", "empty_when_answerable", "auroc")
    rows = [
        [name, *(_optional(found[field]) for field in fields), str(found["n"])]
        for name, system in labelled_systems(document).items()
        if (found := system["abstention"])
    ]
    header = ["system", "empty when unanswerable", "empty when answerable", "AUROC", "unanswerable"]
    return Table("Abstention", header, rows)


def runs_table(document: Document) -> Table:
    metric, rows = last_recall(document), []
    for name, system in labelled_systems(document).items():
        runs, timings = system["runs"], system["timings"]
        spread, rate = runs["metrics"][metric]["sd"], timings["items_per_second"]
        seconds = (timings[f"{part}_search_seconds"] for part in ("median", "p95"))
        latency = [_optional(each and each * 1000, ",.2f") for each in seconds]
        rows.append([name, str(runs["count"]), _optional(spread), *latency, _optional(rate, ",.0f")])
    header = ["system", "runs", f"SD of {metric}", "median search, ms", "p95, ms", "items stored a second"]
    return Table("Runs and speed", header, rows)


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
