"""Each question's row in the report, with the measures that need more than a ranking and its labels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack
from mnemeter.evaluation.run.outcome import Cutoffs, Retrieval, SystemResult
from mnemeter.evaluation.scoring.score_columns import Document
from mnemeter.evaluation.scoring.shared_questions import query_hash
from mnemeter.text.tokens import estimate_tokens

_EXCERPT = 300

DEFINITIONS = {
    "conversation_recall": "Threads with evidence that any of the first k items comes from ÷ all threads "
    "with evidence. Only for questions whose evidence is all in threads.",
    "audited_recall": "Recall against the labels as an audit corrected them, where it left any evidence.",
    "stale_share": "Outdated items in the first k ÷ all items labelled outdated for the question. "
    "Only for questions that have some. Lower is better.",
    "stale_leads": "1 if an outdated item is in the first k with no relevant item ahead of it. "
    "Only for questions that have outdated items. Lower is better.",
    "budget_recall": "Recall within the best results that fit in that many tokens.",
}


@dataclass(frozen=True, slots=True)
class Contents:
    """What the report needs of one haystack, by the data set's own ids."""

    excerpts: Mapping[str, str]
    threads: Mapping[str, str]
    audited: Mapping[str, frozenset[str]]
    tokens: int
    questions: int

    @classmethod
    def of(cls, haystack: Haystack) -> Contents:
        source_id = haystack.source_ids.__getitem__
        return cls(
            {source_id(item.id): _excerpt(item.spoken_text) for item in haystack.items},
            {source_id(item.id): item.thread for item in haystack.items if item.thread},
            {one.id: frozenset(map(source_id, one.audited)) for one in haystack.questions if one.audited},
            sum(estimate_tokens(item.spoken_text) for item in haystack.items),
            len(haystack.questions),
        )


def read_contents(dataset: Dataset) -> dict[str, Contents]:
    return {haystack.id: Contents.of(haystack) for haystack in dataset.haystacks() if haystack.questions}


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"


def _further_metrics(
    retrieval: Retrieval, contents: Contents, cutoffs: Cutoffs, uncut: bool
) -> Iterator[tuple[str, float]]:
    question, threads = retrieval.question, contents.threads
    for label, k in cutoffs.of(question).items():
        ranking = retrieval.ranking if uncut else retrieval.ranking[:k]
        found = set(ranking)
        if all(one in threads for one in question.relevant):
            wanted = {threads[one] for one in question.relevant}
            yield f"conversation_recall@{label}", len(wanted & set(map(threads.get, found))) / len(wanted)
        if audited := contents.audited.get(question.id):
            yield f"audited_recall@{label}", len(audited & found) / len(audited)
        if question.stale:
            yield f"stale_share@{label}", len(question.stale & found) / len(question.stale)
            # Some data sets label an outdated item relevant too; it is not the right answer.
            first = next((one for one in ranking if one in question.stale or one in question.relevant), None)
            yield f"stale_leads@{label}", float(first in question.stale)
    yield from ((f"budget_recall@{budget}", value) for budget, value in retrieval.budget_recall.items())


def question_rows(result: SystemResult, contents: Mapping[str, Contents], cutoffs: Cutoffs) -> Document:
    """Worst first. Even an uncut ranking is listed only to the largest k; its run file has the rest."""
    rows = {}
    order = [f"{measure}@{cutoffs.labels[-1]}" for measure in ("recall", "ndcg")]
    for row in sorted(result.scored, key=lambda row: [row.metrics[metric] for metric in order]):
        retrieval, question = row.retrieval, row.retrieval.question
        further = _further_metrics(retrieval, contents[retrieval.haystack], cutoffs, result.spec.uncut)
        rows[question.id] = {
            "haystack": retrieval.haystack,
            "query_hash": query_hash(question.query),
            "category": question.category,
            "expected": sorted(question.relevant),
            "stale": sorted(question.stale),
            "returned": list(retrieval.ranking[: max(cutoffs.of(question).values())]),
            "metrics": {**row.metrics, **dict(further)},
        }
    return rows


def texts(
    results: Mapping[str, SystemResult], systems: Document, contents: Mapping[str, Contents]
) -> Document:
    """All of the data's text that a report holds, in one place so that it can be left out."""
    questions: Document = {}
    items: Document = {}
    for name, result in results.items():
        for scored in result.scored:
            question, haystack = scored.retrieval.question, scored.retrieval.haystack
            questions[question.id] = {"text": question.text, "answer": question.answer}
            row, excerpts = systems[name]["questions"][question.id], contents[haystack].excerpts
            shown = {one: excerpts.get(one, "") for one in (*row["expected"], *row["returned"])}
            items.setdefault(haystack, {}).update(shown)
    return {"questions": questions, "items": items}
