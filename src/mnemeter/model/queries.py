"""What a store keeps of the queries put to it, and what it learns from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from mnemeter.model.record import Page, Record, Result
from mnemeter.model.scope import Scope


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedRecall(Result):
    query: str
    """Masked, and cut to 2,000 characters."""
    ids: tuple[str, ...]
    """The first 100 hits, or the memories in a context."""
    scores: tuple[float, ...]
    """Of each of `ids`; 0 for what a context held whatever was asked."""
    seconds: float
    at: datetime
    scope: Scope


@dataclass(frozen=True, slots=True, kw_only=True)
class Label(Result):
    query: str
    helpful: tuple[str, ...]
    unhelpful: tuple[str, ...]
    """If both are empty, nothing stored answered the query."""
    at: datetime
    scope: Scope


@dataclass(frozen=True, slots=True)
class RecallPage(Page):
    items: list[LoggedRecall]  # type: ignore[assignment]

    def __iter__(self) -> Iterator[LoggedRecall]:  # type: ignore[override]
        return iter(self.items)


@dataclass(frozen=True, slots=True)
class LabelPage(Page):
    items: list[Label]  # type: ignore[assignment]

    def __iter__(self) -> Iterator[Label]:  # type: ignore[override]
        return iter(self.items)


@dataclass(frozen=True, slots=True, kw_only=True)
class RecallReport(Result):
    days: float
    """How long the log keeps a query; 0 if it is off."""
    recalls: int
    recalls_by_day: dict[str, int]
    """By date, in UTC."""
    median_seconds: float
    p95_seconds: float
    empty_share: float
    """Of recalls that found nothing."""
    weak_share: float
    """Of recalls that found something, but nothing with a score of 0.2."""
    weakest: list[LoggedRecall]
    memories: int
    never_used: int
    """Memories that no logged recall returned."""
    oldest_unused: list[Record]
    labels: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Tuning(Result):
    adopted: bool
    reason: str
    """Why, in words."""
    queries: int = 0
    """The distinct labelled queries with a helpful memory that could be used."""
    before: float = 0.0
    """Their nDCG@10 under the shipped ranker: 1 if the helpful memories come first."""
    after: float = 0.0
    """The same when tuned, each query being scored by a fit that did not see it."""
    recall_before: float = 0.0
    """The share of their helpful memories in the first ten."""
    recall_after: float = 0.0
    p_value: float = 1.0
    """The chance of so large a gain if tuning did nothing."""
    more_labels: int | None = None
    """About how many more would settle it; None if adopted, or if no gain is in sight."""
