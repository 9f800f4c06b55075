"""`Memory` for asyncio: each verb runs the library's own on a worker thread."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from mnemeter.api.memory import Memory, Scoped
from mnemeter.embedding import Embedder
from mnemeter.engine import Clock, Extractor
from mnemeter.model import forks
from mnemeter.model.errors import StoreError
from mnemeter.store.database import CLOSED
from mnemeter.store.location import Location

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _LazyStore:
    """Opened by the first worker thread that needs it, since opening may load a model or migrate."""

    def __init__(self, open_store: Callable[[], Memory]) -> None:
        self._open = open_store
        self._lock = threading.Lock()
        self._memory: Memory | None = None
        self._closed = False

    def opened(self) -> Memory:
        with forks.held_off(), self._lock:
            if self._closed:
                raise StoreError(CLOSED)
            if self._memory is None:
                self._memory = self._open()
            return self._memory

    def close(self) -> None:
        with forks.held_off(), self._lock:
            self._closed = True
            if self._memory is not None:
                self._memory.close()


def _threaded(
    verb: Callable[Concatenate[Memory, Arguments], Result],
) -> Callable[Concatenate[AsyncMemory, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(verb)
    async def run(self: AsyncMemory, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await asyncio.to_thread(
            lambda: verb(self._store.opened()._viewing(self._view), *args, **kwargs)
        )

    return run


class AsyncMemory(Scoped):
    """`Memory` with coroutines for verbs. The store opens at `async with`, or else at the first verb."""

    def __init__(
        self,
        location: Location = None,
        *,
        api_key: str | None = None,
        embedder: str | Embedder | None = None,
        clock: Clock | None = None,
        count_recalls: bool = True,
        extractor: str | Extractor | None = None,
        mask_credentials: bool = True,
        encryption_key: str | None = None,
    ) -> None:
        super().__init__()
        self._store = _LazyStore(
            partial(
                Memory,
                location,
                api_key=api_key,
                embedder=embedder,
                clock=clock,
                count_recalls=count_recalls,
                extractor=extractor,
                mask_credentials=mask_credentials,
                encryption_key=encryption_key,
            )
        )

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._store.opened)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the store and all its views. Closing a view does nothing."""
        if self._owns_store:
            await asyncio.to_thread(self._store.close)

    # Spelled out for type checkers and editors.
    add_document = _threaded(Memory.add_document)
    add_messages = _threaded(Memory.add_messages)
    annotate = _threaded(Memory.annotate)
    audit = _threaded(Memory.audit)
    capture = _threaded(Memory.capture)
    consolidate = _threaded(Memory.consolidate)
    contest = _threaded(Memory.contest)
    documents = _threaded(Memory.documents)
    entity = _threaded(Memory.entity)
    erase = _threaded(Memory.erase)
    erase_all = _threaded(Memory.erase_all)
    erase_user = _threaded(Memory.erase_user)
    extract = _threaded(Memory.extract)
    extractions = _threaded(Memory.extractions)
    feedback = _threaded(Memory.feedback)
    fork = _threaded(Memory.fork)
    get = _threaded(Memory.get)
    history = _threaded(Memory.history)
    instructions = _threaded(Memory.instructions)
    labels = _threaded(Memory.labels)
    list = _threaded(Memory.list)
    load_context = _threaded(Memory.load_context)
    maintain = _threaded(Memory.maintain)
    mark_outdated = _threaded(Memory.mark_outdated)
    merge = _threaded(Memory.merge)
    metrics = _threaded(Memory.metrics)
    penalize = _threaded(Memory.penalize)
    pin = _threaded(Memory.pin)
    profile = _threaded(Memory.profile)
    projects = _threaded(Memory.projects)
    prune = _threaded(Memory.prune)
    read_document = _threaded(Memory.read_document)
    recall = _threaded(Memory.recall)
    recall_graph = _threaded(Memory.recall_graph)
    recall_log = _threaded(Memory.recall_log)
    recall_report = _threaded(Memory.recall_report)
    record_outcome = _threaded(Memory.record_outcome)
    reinforce = _threaded(Memory.reinforce)
    relate = _threaded(Memory.relate)
    relations = _threaded(Memory.relations)
    remember = _threaded(Memory.remember)
    remember_many = _threaded(Memory.remember_many)
    repositories = _threaded(Memory.repositories)
    retract = _threaded(Memory.retract)
    search_documents = _threaded(Memory.search_documents)
    select = _threaded(Memory.select)
    set_instructions = _threaded(Memory.set_instructions)
    set_pruning = _threaded(Memory.set_pruning)
    set_recall_log = _threaded(Memory.set_recall_log)
    set_repository = _threaded(Memory.set_repository)
    supersede = _threaded(Memory.supersede)
    threads = _threaded(Memory.threads)
    tune = _threaded(Memory.tune)
    users = _threaded(Memory.users)
    working_state = _threaded(Memory.working_state)
