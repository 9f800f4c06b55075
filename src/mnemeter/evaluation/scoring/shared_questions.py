"""Which questions of two runs are the same one. Ids do not say: a gold list numbers its rows by position."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from mnemeter.evaluation.datasets.dataset import Dataset, Query
from mnemeter.evaluation.scoring.score_columns import Document, scored_systems


@dataclass(frozen=True, slots=True)
class Overlap:
    pairs: dict[str, str]
    """Each shared question's earlier id, by its id now."""
    new: int
    relabelled: int
    gone: int


def query_hash(query: Query) -> str:
    """Stands for the text, the time and the trust in a report, which may hold no text."""
    asked_at = query.asked_at and query.asked_at.timestamp()
    trust = query.trust.projects, query.trust.max_sensitivity, query.trust.types
    asked = query.text if query == Query(query.text) else (query.text, asked_at, trust)
    return hashlib.sha256(ascii(asked).encode()).hexdigest()[:16]


def rows_of_dataset(dataset: Dataset) -> dict[str, Document]:
    """What `overlap` reads of the rows that a run on this data will report."""
    return {
        question.id: {
            "haystack": haystack.id,
            "query_hash": query_hash(question.query),
            "expected": sorted(haystack.source_ids[item] for item in question.relevant),
        }
        for haystack in dataset.haystacks()
        for question in haystack.questions
    }


def rows_of_report(report: Document) -> dict[str, Document]:
    """Reports of earlier releases have no hashes, but most have the text."""
    texts = report.get("texts", {}).get("questions", {})
    hashes = {id: query_hash(Query(question["text"])) for id, question in texts.items()}
    systems = scored_systems(report).values()
    rows: Document = next((system["questions"] for system in systems), {})
    return {id: {"query_hash": hashes.get(id), **row} for id, row in rows.items()}


def overlap(now: Mapping[str, Document], earlier: Mapping[str, Document], *, same_data: bool) -> Overlap:
    """A shared question is asked alike, of the same haystack, and expects the same memories."""
    if same_data:
        pairs = {id: id for id in now if id in earlier}
    else:
        waiting = defaultdict(list)
        for id, row in earlier.items():
            waiting[*_asked(row), *row["expected"]].append(id)
        pairs = {
            id: twins.pop()
            for id, row in now.items()
            if (twins := waiting.get((*_asked(row), *row["expected"])))
        }
    paired = set(pairs.values())
    unpaired = {_asked(row) for id, row in now.items() if id not in pairs}
    unpaired_before = {_asked(row) for id, row in earlier.items() if id not in paired}
    relabelled = len(unpaired & unpaired_before)
    compared = len(pairs) + relabelled
    return Overlap(pairs, len(now) - compared, relabelled, len(earlier) - compared)


def _asked(row: Document) -> tuple[str, str | None]:
    return row["haystack"], row["query_hash"]
