"""What a store learns from use: outcomes, skills, extracted facts, feedback and metrics."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.api.verbs.catalogue import Verbs, administers, reads, writes
from mnemeter.extraction import worker
from mnemeter.forget import pruning, salience
from mnemeter.learn import maintenance, measuring, outcomes
from mnemeter.learn.consolidation.consolidating import consolidate
from mnemeter.model.record import Record
from mnemeter.model.results import Extraction, Job, JobStatus, Metrics
from mnemeter.model.track_record import Consolidation, Maintenance, Outcome, Selection
from mnemeter.recall import selection


class Learning(Verbs):
    @writes
    def record_outcome(
        self, id: str, outcome: Outcome | str, *, latency_ms: float | None = None, reason: str | None = None
    ) -> Record:
        """Say how an episode, or one run of a skill or plan, ended: success, failure or partial.

        `latency_ms` is for skills and plans, and its mean covers only the timed runs.
        """
        return outcomes.record_outcome(
            self._engine, self._view, id, outcome, latency_ms=latency_ms, reason=reason
        )

    @administers
    def consolidate(self) -> Consolidation:
        """Learn facts, skills and plans from new episodes: in this scope, or if unscoped in each."""
        return consolidate(self._engine, self._view)

    @reads
    def select(
        self, task: str, *, types: Sequence[str] | None = None, k: int = 5, threshold: float = 0.7
    ) -> Selection:
        """The skills and plans that apply to a task, by applicability, success and recency."""
        return selection.select(self._engine, self._view, task, types=types, k=k, threshold=threshold)

    @administers
    def maintain(self, *, dry_run: bool = False) -> Maintenance:
        """Consolidate, then prune where a policy allows: in this scope, or if unscoped in each."""
        return maintenance.maintain(self._engine, self._view, dry_run=dry_run)


class Extracting(Verbs):
    @administers
    def extract(self, *, retry: bool = False) -> Extraction:
        """Turn this scope's queued turns into facts; unscoped, every bucket's. `retry` adds failed ones."""
        return worker.extract(self._engine, self._indexes, self._view, retry=retry)

    @reads
    def extractions(self, *, status: JobStatus | str | None = None, limit: int = 100) -> list[Job]:
        """How extraction stands for each of this scope's turns, latest first."""
        return worker.list_jobs(self._engine, self._view, status=status, limit=limit)


Records = list[Record]


class Salience(Verbs):
    @writes
    def reinforce(self, id: str, *, reason: str | None = None, actor: str | None = None) -> Record:
        """Say that a memory helped. Its salience rises by its gain, and it ranks higher for a while."""
        return salience.reinforce(self._engine, self._view, id, reason=reason, actor=actor)

    @writes
    def penalize(
        self, id: str, amount: float, *, reason: str | None = None, actor: str | None = None
    ) -> Record:
        """Say that a memory misled. Its salience falls by `amount`, and it ranks lower for a while."""
        return salience.penalize(self._engine, self._view, id, amount, reason=reason, actor=actor)

    @writes
    def pin(self, id: str, pinned: bool = True) -> Record:
        """Stop a memory from fading or being pruned, or let it again."""
        return salience.pin(self._engine, self._view, id, pinned)

    @writes
    def set_pruning(
        self, *, below: float | None, min_age_days: float = 30, types: Sequence[str] | None = None
    ) -> None:
        """Let `prune` erase this project's memories whose salience is under `below`; None forbids it."""
        pruning.set_pruning(self._engine, self._view, below=below, min_age_days=min_age_days, types=types)

    @writes
    def prune(self, *, dry_run: bool = False) -> Records:
        """Erase what the pruning policy allows, and return it. With no policy, nothing."""
        return pruning.prune(self._engine, self._view, dry_run=dry_run)

    @reads
    def metrics(self, *, all_users: bool = False) -> Metrics:
        """Counts and averages over what this view sees. `all_users` adds the users and agents not named."""
        return measuring.collect(self._engine, self._view, all_users=all_users)
