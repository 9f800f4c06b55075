"""Outcomes, consolidation and selection."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.lifecycle import maintenance, outcomes
from mnemeter.lifecycle.consolidation.running import consolidate
from mnemeter.model.learning import Consolidation, Maintenance, Selection
from mnemeter.model.record import Record
from mnemeter.recall import selection
from mnemeter.verbs.base import Verbs, reads


class Learning(Verbs):
    def record_outcome(
        self, id: str, outcome: str, *, latency_ms: float | None = None, reason: str | None = None
    ) -> Record:
        """Say how an episode, or one run of a skill or plan, ended: success, failure or partial."""
        return outcomes.record_outcome(
            self._engine, self._view, id, outcome, latency_ms=latency_ms, reason=reason
        )

    def consolidate(self) -> Consolidation:
        """Learn facts, skills and plans from new episodes: in this scope, or if unscoped in each."""
        return consolidate(self._engine, self._view)

    @reads
    def select(
        self, task: str, *, types: Sequence[str] | None = None, k: int = 5, threshold: float = 0.7
    ) -> Selection:
        """The skills and plans that apply to a task, by applicability, success and recency."""
        return selection.select(self._engine, self._view, task, types=types, k=k, threshold=threshold)

    def maintain(self, *, dry_run: bool = False) -> Maintenance:
        """Consolidate, then prune where a policy allows: in this scope, or if unscoped in each."""
        return maintenance.maintain(self._engine, self._view, dry_run=dry_run)
