"""Feedback, pruning and metrics."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.lifecycle import feedback, metrics, pruning
from mnemeter.model.metrics import Metrics
from mnemeter.model.record import Record
from mnemeter.verbs.base import Verbs, reads

Records = list[Record]


class Salience(Verbs):
    def reinforce(self, id: str, *, reason: str | None = None, actor: str | None = None) -> Record:
        """Say that a memory helped. Its salience rises by its gain, and it ranks higher for a while."""
        return feedback.reinforce(self._engine, self._view, id, reason=reason, actor=actor)

    def penalize(
        self, id: str, amount: float, *, reason: str | None = None, actor: str | None = None
    ) -> Record:
        """Say that a memory misled. Its salience falls by `amount`, and it ranks lower for a while."""
        return feedback.penalize(self._engine, self._view, id, amount, reason=reason, actor=actor)

    def pin(self, id: str, pinned: bool = True) -> Record:
        """Stop a memory from fading or being pruned, or let it again."""
        return feedback.pin(self._engine, self._view, id, pinned)

    def set_pruning(
        self, *, below: float | None, min_age_days: float = 30, types: Sequence[str] | None = None
    ) -> None:
        """Let `prune` erase this project's memories whose salience is under `below`; None forbids it."""
        pruning.set_pruning(self._engine, self._view, below=below, min_age_days=min_age_days, types=types)

    def prune(self, *, dry_run: bool = False) -> Records:
        """Erase what the pruning policy allows, and return it. With no policy, nothing."""
        return pruning.prune(self._engine, self._view, dry_run=dry_run)

    @reads
    def metrics(self) -> Metrics:
        """Counts and averages over what this view sees."""
        return metrics.collect(self._engine, self._view)
