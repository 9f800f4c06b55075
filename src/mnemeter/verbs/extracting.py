"""Extracting facts from queued turns."""

from __future__ import annotations

from mnemeter.context.extraction import running
from mnemeter.model.extraction import Extraction, Job
from mnemeter.verbs.base import Verbs, reads


class Extracting(Verbs):
    def extract(self, *, retry: bool = False) -> Extraction:
        """Turn this scope's queued turns into facts; unscoped, every bucket's. `retry` adds failed ones."""
        return running.extract(self._engine, self._indexes, self._view, retry=retry)

    @reads
    def extractions(self, *, status: str | None = None, limit: int = 100) -> list[Job]:
        """How extraction stands for each of this scope's turns, latest first."""
        return running.list_jobs(self._engine, self._view, status=status, limit=limit)
