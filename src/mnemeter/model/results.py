"""What the verbs return besides records: contexts, documents, extractions, graphs and metrics."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Final, Literal

from mnemeter.model.record import Record, Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Context(Result):
    text: str
    """The blocks, ready for a prompt. Empty if there is nothing to say, or no room."""
    blocks: dict[str, str] = field(hash=False)
    """Those of `project`, `documents` and `memory` that have content."""
    tokens: dict[str, int] = field(hash=False)
    """For each of the three blocks; 0 if it is absent."""
    total_tokens: int
    """Of `text`. Never above the budget."""
    ids: tuple[str, ...]
    """The records and documents used, in the order chosen."""
    shortened: tuple[str, ...]
    """Which of `instructions`, `pinned`, `working` and `documents` did not fit whole."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Document(Result):
    id: str
    name: str
    size: int
    """Of its text, in UTF-8 bytes."""
    updated_at: datetime
    project: str
    sensitivity: str
    masked: tuple[str, ...] = ()
    """The kinds of credential that were masked in it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Excerpt(Result):
    id: str
    name: str
    text: str
    start: int
    total: int
    """The document's length, in characters like `start`."""
    next: int | None
    """The `start` that reads on; None at the end."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Extraction(Result):
    turns: int = 0
    """Turns whose extraction finished."""
    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged: int = 0
    """Proposals that were already so."""
    failed: int = 0
    """Turns whose extraction failed in this run; `retry` tries them again."""
    scope_rejections: dict[str, int] = field(default_factory=dict, hash=False)
    """Proposals kept out of the bucket at large, each under its first reason."""
    errors: tuple[str, ...] = ()
    """The distinct causes of failure."""


JobStatus = Literal["pending", "running", "failed", "done"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Job(Result):
    turn: str
    """The id of the message to extract from."""
    thread: str | None
    project: str | None
    status: str
    """pending, running, failed or done."""
    attempts: int
    error: str | None


INVERSES: Final = {
    "mentions_entity": "mentioned_in",
    "references_record": "referenced_by",
    "derived_semantic": "derived_from",
    "subject_entity": "fact_subject_of",
    "object_entity": "fact_object_of",
}

ENGINE_PREDICATES: Final = frozenset(
    {*INVERSES, *INVERSES.values(), "supersedes", "merged_from", "forked_from", "contested_by", "contests"}
)
"""Revision, learning and erasure act on these, so only the engine writes them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Edge(Result):
    source: str
    predicate: str
    target: str
    weight: float
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Node(Result):
    record: Record
    root: bool
    hop: int
    score: float
    """A root's recall score or salience; for a neighbour, half its parent's times the edge's weight."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Graph(Result):
    nodes: list[Node]
    """The roots, best first, then their neighbours hop by hop."""
    edges: list[Edge]
    root_ids: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture(Result):
    record: Record
    created: list[Record]
    """The entities, then the fact, that did not exist before."""
    edges: list[Edge]


@dataclass(frozen=True, slots=True, kw_only=True)
class Accessed(Result):
    id: str
    text: str
    """The start of the record's text."""
    access_count: int
    """How often it was reinforced. Recall never raises this."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Metrics(Result):
    collected_at: datetime
    total_records: int
    """Retired ones included. A ratio with nothing to divide by is 0."""
    records_by_type: dict[str, int] = field(hash=False)
    avg_salience: float
    """At this moment; a retired record has 0."""
    avg_confidence: float
    salience_distribution: dict[str, int] = field(hash=False)
    """Counts in five bands, `0.0-0.2` to `0.8-1.0`; a band includes its lower end."""
    active_records: int
    """Records with salience above 0."""
    pinned_records: int
    """Current records that are pinned."""
    total_audit_entries: int
    """Counting each record's creation. Decay adds none."""
    memory_growth_rate: float
    """The share of records written in the last 24 hours."""
    retrieval_usefulness: float
    """The share of audit entries that are `reinforce`, consolidation's included. It measures no retrieval."""
    competence_success_rate: float
    """The unweighted mean `success_rate` of the skills that have `performance`."""
    plan_reuse_frequency: float
    """The mean `execution_count` of the plans that have `metrics`."""
    revision_rate: float
    """The share of audit entries that supersede, fork, merge or contest. Retracting does not count."""
    # The rest is usage, and says nothing of quality.
    tokens_stored: int
    """Characters of text ÷ 4, rounded up. An estimate of size, not a saving."""
    total_recalls: int
    """Made in this bucket, through views whose project and sensitivity this view covers."""
    most_accessed: tuple[Accessed, ...]
    """The ten current records with most `reinforce` calls, not counting consolidation's."""
