"""The façade. Each verb hands its arguments to the module that does the work."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from mnemeter.embedding import Embedder
from mnemeter.engine import Clock, Engine
from mnemeter.lifecycle import conversation, erasure, listing, reindexing, remembering
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit, Page, Record
from mnemeter.model.scope import UNSET, AllProjects, Unset, View
from mnemeter.recall.cache import IndexCache
from mnemeter.recall.search import recall
from mnemeter.store.location import Location

Hits = list[Hit]
Records = list[Record]


class Memory:
    """A store of memories, or a scoped view of one. Safe to share between threads."""

    def __init__(
        self, location: Location = None, *, embedder: str | Embedder | None = None, clock: Clock | None = None
    ) -> None:
        self._engine = Engine(location, embedder, clock)
        self._indexes = IndexCache()
        self._view = View()
        self._owns_store = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store and all its views. Closing a view does nothing."""
        if self._owns_store:
            self._engine.database.close()
            self._indexes.clear()

    def scope(
        self,
        *,
        tenant: str | Unset = UNSET,
        user: str | Unset = UNSET,
        agent: str | Unset = UNSET,
        project: str | AllProjects | Unset = UNSET,
        max_sensitivity: str | Unset = UNSET,
        also: Memory | Iterable[Memory] = (),
    ) -> Self:
        """A narrower view of the same store. `also` adds other views, for reading only."""
        others = [also] if isinstance(also, Memory) else checks.items(also, "also", limits.SHARED_VIEWS)
        if not all(isinstance(other, Memory) and other._engine is self._engine for other in others):
            raise InvalidInput("also takes views of this same Memory; make them with its scope().")
        narrowed = copy.copy(self)
        narrowed._owns_store = False
        narrowed._view = self._view.narrowed(
            tenant=tenant,
            user=user,
            agent=agent,
            project=project,
            max_sensitivity=max_sensitivity,
            also=tuple(other._view for other in others),
        )
        return narrowed

    def remember(
        self,
        text: str,
        *,
        type: str = "semantic",
        key: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: str = "low",
        confidence: float = 1.0,
        at: datetime | None = None,
        expires: datetime | None = None,
        pinned: bool = False,
    ) -> Record:
        """Save a memory. A new value for a `key` supersedes the old; an exact repeat is reused."""
        return remembering.remember(
            self._engine,
            self._view,
            text,
            type=type,
            key=key,
            tags=tags,
            metadata=metadata,
            sensitivity=sensitivity,
            confidence=confidence,
            at=at,
            expires=expires,
            pinned=pinned,
        )

    def add_messages(
        self, messages: Iterable[Mapping[str, Any]], *, thread: str, sensitivity: str = "low"
    ) -> Records:
        """Save the messages that the thread does not hold yet, all or none."""
        return conversation.add_messages(
            self._engine, self._view, messages, thread=thread, sensitivity=sensitivity
        )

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

    def erase(self, id: str, *, sources: bool = False) -> int:
        """Erase a record with its revisions and, with `sources`, the turns it came from."""
        return erasure.erase(self._engine, self._view, id, sources=sources)

    def erase_all(self, *, thread: str | None = None) -> int:
        """Erase this view's project, or its whole bucket if it has none, or one thread of that."""
        return erasure.erase_all(self._engine, self._view, thread=thread)

    def erase_user(self, user: str) -> int:
        """Erase a user of this view's tenant, across their agents and projects."""
        return erasure.erase_user(self._engine, self._view, user)


def reindex(
    location: Location = None,
    embedder: str | Embedder | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Encode a store anew, with `embedder` or else its own, and return the number of records.

    The store stays usable meanwhile, and an interrupted run resumes. `progress` gets (done, total).
    """
    return reindexing.reindex(location, embedder, progress)
