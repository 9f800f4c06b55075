"""The snapshot that `metrics()` returns. docs/metrics.md defines each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from mnemeter.model.record import Result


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
    records_by_type: dict[str, int] = field(hash=False)
    avg_salience: float
    avg_confidence: float
    salience_distribution: dict[str, int] = field(hash=False)
    active_records: int
    pinned_records: int
    total_audit_entries: int
    memory_growth_rate: float
    retrieval_usefulness: float
    competence_success_rate: float
    plan_reuse_frequency: float
    revision_rate: float
    # The rest is usage, and says nothing of quality.
    tokens_stored: int
    total_recalls: int
    most_accessed: tuple[Accessed, ...]
