"""Recalling, getting and listing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemeter.lifecycle import listing
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit, Page, Record
from mnemeter.recall.search import recall
from mnemeter.verbs.base import Verbs

Hits = list[Hit]
Records = list[Record]


class Reading(Verbs):
    def recall(
        self,
        query: str,
        *,
        k: int = 10,
        types: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        as_of: datetime | None = None,
        min_score: float | None = None,
    ) -> Hits:
        """The `k` current memories that best answer the query, best first."""
        filters = Filters.parse(types=types, tags=tags, where=where, since=since, until=until, as_of=as_of)
        return recall(self._engine, self._indexes, self._view, query, filters, k=k, min_score=min_score)

    def get(self, id: str) -> Record:
        """One record, current or not."""
        return listing.get(self._engine, self._view, id)

    def history(self, id: str) -> Records:
        """Every version of a record, oldest first."""
        return listing.history(self._engine, self._view, id)

    def list(
        self,
        *,
        types: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        as_of: datetime | None = None,
        thread: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page:
        """A page of current records, the latest written first."""
        filters = Filters.parse(
            types=types, tags=tags, where=where, since=since, until=until, as_of=as_of, thread=thread
        )
        return listing.list_records(self._engine, self._view, filters, limit=limit, cursor=cursor)
