"""The content of report.json. Everything that varies between identical runs is under `timings`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from statistics import fmean, median, stdev

from mnemeter.evaluation.report import provenance
from mnemeter.evaluation.report.cautions import LIMITATIONS, find_warnings
from mnemeter.evaluation.report.questions import DEFINITIONS, Contents, question_rows, read_contents, texts
from mnemeter.evaluation.report.summary import summarise_run
from mnemeter.evaluation.run.outcome import Evaluation, Retrieval, SystemResult
from mnemeter.evaluation.scoring.measures import BUDGET_METRIC, MEASURES, TOKEN_COUNTER
from mnemeter.evaluation.scoring.score_columns import Document, pair, scored_systems, summarise
from mnemeter.evaluation.scoring.statistics import ALPHA, holm, paired_test, separation

_ABSTENTION = (
    "The share of unanswerable questions, and of answerable ones, for which nothing came back. AUROC is "
    "how often an answerable question's top score is above an unanswerable one's (0.5 is chance)."
)


def _categories(questions: Document, metric: str) -> Document:
    groups: dict[str, list[Document]] = {}
    for row in questions.values():
        if row["category"]:
            groups.setdefault(row["category"], []).append(row)
    summaries = {category: summarise(groups[category]) for category in sorted(groups)}
    return dict(sorted(summaries.items(), key=lambda entry: entry[1][metric]["mean"]))


def _runs(result: SystemResult) -> Document:
    runs = result.runs or ({name: cell.mean for name, cell in result.metrics.items()},)
    columns = {metric: [run[metric] for run in runs] for metric in runs[0]}
    spread = {
        metric: {"means": means, "sd": stdev(means) if len(runs) > 1 else None}
        for metric, means in columns.items()
    }
    return {"count": len(runs), "metrics": spread}


def _top_scores(retrievals: Sequence[Retrieval]) -> list[float]:
    return [-math.inf if one.top_score is None else one.top_score for one in retrievals]


def _abstention(result: SystemResult) -> Document | None:
    if not result.unanswerable:
        return None
    answerable = [row.retrieval for row in result.scored]
    has_scores = any(one.top_score is not None for one in answerable)
    return {
        "n": len(result.unanswerable),
        "empty_when_unanswerable": fmean(not one.ranking for one in result.unanswerable),
        "empty_when_answerable": fmean(not one.ranking for one in answerable),
        "auroc": separation(_top_scores(answerable), _top_scores(result.unanswerable))
        if has_scores
        else None,
    }


def _timings(result: SystemResult, items: int) -> Document:
    seconds = sorted(row.retrieval.seconds for row in result.scored)
    ingest = result.ingest_seconds if "add" in result.spec.timed else None
    searches = "search" in result.spec.timed
    return {
        "ingest_seconds": ingest,
        "items_per_second": items / ingest if ingest else None,
        "median_search_seconds": median(seconds) if searches else None,
        "p95_search_seconds": seconds[math.ceil(0.95 * len(seconds)) - 1] if searches else None,
    }


def _system(
    result: SystemResult, evaluation: Evaluation, contents: Mapping[str, Contents], include_text: bool
) -> Document:
    spec = result.spec
    about = {"baseline": spec.baseline, "uncut": spec.uncut, "config": dict(spec.config)}
    if result.failure:  # an exception's message can quote the data
        return {**about, "failure": result.failure if include_text else result.failure.partition(":")[0]}
    questions = question_rows(result, contents, evaluation.cutoffs)
    return {
        **about,
        "rewrites": result.rewrites,
        "uncited": sum(row.retrieval.uncited for row in result.scored),
        "metrics": summarise(questions.values()),
        "runs": _runs(result),
        "categories": _categories(questions, f"recall@{evaluation.cutoffs.labels[-1]}"),
        "abstention": _abstention(result),
        "timings": _timings(result, sum(len(one.excerpts) for one in contents.values())),
        "questions": questions,
    }


def _comparisons(document: Document) -> list[Document]:
    """Each system under test against every other ranked system, as one family of tests."""
    ranked = [(name, system) for name, system in scored_systems(document).items() if not system["uncut"]]
    ranked.sort(key=lambda entry: entry[1]["baseline"])
    at_k = [f"recall@{label}" for label in document["configuration"]["cutoffs"]]
    rows: list[Document] = []
    for (name, system), (other_name, other) in combinations(ranked, 2):
        if system["baseline"]:
            break
        for metric in [BUDGET_METRIC] if system["rewrites"] or other["rewrites"] else at_k:
            test = paired_test(*pair(system, other, metric))
            about = {"system": name, "against": other_name, "metric": metric, "difference": test.difference}
            rows.append({**about, "low": test.interval.low, "high": test.interval.high, "p": test.p})
    adjusted = holm([row["p"] for row in rows])
    return [{**row, "p_holm": p, "significant": p < ALPHA} for row, p in zip(rows, adjusted, strict=True)]


def _dataset(evaluation: Evaluation, contents: Mapping[str, Contents]) -> Document:
    fields = ("name", "format", "sha256", "labelled_by", "licence", "embedder")
    counts = ("haystacks", "items", "questions", "unanswerable", "has_own_k")
    return {
        **{name: getattr(evaluation.dataset, name) for name in fields},
        **{name: getattr(evaluation.survey, name) for name in counts},
        "label_counts": dict(evaluation.survey.label_counts),
        "scored_haystacks": len(contents),
        "median_haystack_items": median(len(one.excerpts) for one in contents.values()),
        "tokens_to_send_everything": sum(one.tokens * one.questions for one in contents.values())
        / evaluation.survey.questions,
    }


def _configuration(evaluation: Evaluation) -> Document:
    asked = (row.retrieval.question.k or 0 for one in evaluation.systems.values() for row in one.scored)
    return {
        "mnemeter_version": version("mnemeter"),
        "source_revision": provenance.own_revision(),
        "working_folder_revision": provenance.revision(Path()),
        "cutoffs": evaluation.cutoffs.labels,
        "largest_k": max([*evaluation.cutoffs.ks, *asked]),
        "token_counter": TOKEN_COUNTER,
    }


def build_document(evaluation: Evaluation, *, include_text: bool = True) -> Document:
    contents = read_contents(evaluation.dataset)
    systems = {
        name: _system(one, evaluation, contents, include_text) for name, one in evaluation.systems.items()
    }
    definitions = {measure.name: measure.definition for measure in MEASURES}
    document: Document = {
        "dataset": _dataset(evaluation, contents),
        "configuration": _configuration(evaluation),
        "definitions": {**definitions, **DEFINITIONS, "abstention": _ABSTENTION},
        "limitations": list(LIMITATIONS),
        "systems": systems,
    }
    document["comparisons"] = _comparisons(document)
    document["summary"] = summarise_run(document)
    document["warnings"] = find_warnings(document)
    if include_text:
        document["texts"] = texts(evaluation.systems, systems, contents)
    return document
