"""The façade: opening a store and narrowing views of it. The verbs are in `mnemeter.verbs`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import Self

from mnemeter.embedding import Embedder
from mnemeter.engine import Clock, Engine
from mnemeter.lifecycle import reindexing
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import UNSET, AllProjects, Unset, View
from mnemeter.recall.cache import IndexCache
from mnemeter.store.location import Location
from mnemeter.verbs.graph import Graph
from mnemeter.verbs.learning import Learning
from mnemeter.verbs.reading import Reading
from mnemeter.verbs.revising import Revising
from mnemeter.verbs.salience import Salience
from mnemeter.verbs.writing import Writing


class Memory(Writing, Reading, Revising, Salience, Learning, Graph):
    """A store of memories, or a scoped view of one. Safe to share between threads."""

    def __init__(
        self,
        location: Location = None,
        *,
        embedder: str | Embedder | None = None,
        clock: Clock | None = None,
        count_recalls: bool = True,
    ) -> None:
        self._engine = Engine(location, embedder, clock, count_recalls)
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
