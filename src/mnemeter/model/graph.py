"""What capture and graph recall return."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Final

from mnemeter.model.record import Record, Result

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
