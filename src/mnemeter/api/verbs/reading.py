"""Recalling, getting and listing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemeter.api.verbs.catalogue import Verbs, reads
from mnemeter.model import checks
from mnemeter.model.filters import Filters
from mnemeter.model.record import AuditEntry, Hit, Page, Record
from mnemeter.model.rosters import ThreadPage, UserPage
from mnemeter.recall import browsing, listing
from mnemeter.recall.profile import profile
from mnemeter.recall.search import recall

Hits = list[Hit]
Records = list[Record]
AuditEntries = list[AuditEntry]


class Reading(Verbs):
    @reads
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
        redacted: bool = False,
        thread: str | None = None,
        history: Iterable[Any] | None = None,
    ) -> Hits:
        """The `k` current memories that best answer the query, best first.

        `history` is the messages already in the prompt: they help to read a follow-up, and are left out.
        With `redacted`, spare places go to stubs of records one level above this view.
        """
        stubs = checks.flag(redacted, "redacted")
        filters = Filters.parse(
            types=types, tags=tags, where=where, since=since, until=until, as_of=as_of, thread=thread
        )
        hits = recall(
            self._engine, self._indexes, self._view, query, filters, k=k, min_score=min_score, history=history
        )
        if stubs and not min_score:
            hits += listing.stub_hits(self._engine, self._view, filters, k - len(hits))
        return hits

    @reads
    def profile(self, *, limit: int = 50) -> Hits:
        """What lasts about this user and project, in their own sentences, most important first."""
        return profile(self._engine, self._indexes, self._view, limit=limit)

    @reads
    def get(self, id: str) -> Record:
        """One record, current or not."""
        return listing.get(self._engine, self._view, id)

    @reads
    def history(self, id: str) -> Records:
        """Every version of a record, oldest first."""
        return listing.history(self._engine, self._view, id)

    @reads
    def audit(self, id: str) -> AuditEntries:
        """What was done to a record, by whom and why, starting with its creation."""
        return listing.audit(self._engine, self._view, id)

    @reads
    def users(self, *, limit: int = 100, cursor: str | None = None) -> UserPage:
        """This tenant's users, by name. A user, agent or project in the view narrows the list."""
        return browsing.users(self._engine, self._view, limit=limit, cursor=cursor)

    @reads
    def threads(self, *, limit: int = 100, cursor: str | None = None) -> ThreadPage:
        """This view's own threads, the one last written to first."""
        return browsing.threads(self._engine, self._view, limit=limit, cursor=cursor)

    @reads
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
        retired: bool = False,
        redacted: bool = False,
        oldest_first: bool = False,
    ) -> Page:
        """A page of current records, the latest written first, or else `oldest_first`.

        `retired` adds those that are not current, and `redacted` stubs of those one level above this view.
        """
        filters = Filters.parse(
            types=types, tags=tags, where=where, since=since, until=until, as_of=as_of, thread=thread
        )
        return listing.list_records(
            self._engine,
            self._view,
            filters,
            limit=limit,
            cursor=cursor,
            retired=retired,
            redacted=redacted,
            oldest_first=oldest_first,
        )
