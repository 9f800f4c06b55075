"""LangGraph's `BaseStore` over a view."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.integrations.langchain import items
from mnemeter.integrations.langchain.matching import Test, namespace_matches, value_filter
from mnemeter.integrations.langchain.views import require_memory
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import Record

_PAGE = 200
_DEPTHS = (50, 500, limits.K)
_LARGEST_BOUND = 10**12


class MnemeterStore(BaseStore):
    """Keeps each item as a record in `memory`'s own scope. The caller closes `memory`."""

    def __init__(self, memory: Memory) -> None:
        self._memory = require_memory(memory)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch, and the last write to a key wins."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        writes = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values()
        for note in [items.note(op) for op in writes if op.value is not None]:
            self._memory.remember(**note)
        for op in writes:
            if op.value is None:
                self._delete(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return next(map(items.item, self._tagged(items.item_tag(op.namespace, op.key))), None)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is not an operation; use those in langgraph.store.base.")

    def _delete(self, op: PutOp) -> None:
        for record in list(self._tagged(items.item_tag(op.namespace, op.key), retired=True)):
            try:
                self._memory.erase(record.id)
            except NotFound:
                continue  # it went with a later version

    def _search(self, op: SearchOp) -> list[SearchItem]:
        end, accepts = _end(op), value_filter(op.filter)
        tag = items.prefix_tag(op.namespace_prefix)
        ranked = self._ranked(op.query, tag, accepts, end) if op.query and op.query.strip() else {}
        rest = (items.search_item(record) for record in self._tagged(tag) if record.id not in ranked)
        found = chain(ranked.values(), (item for item in rest if accepts(item.value)))
        return list(islice(found, op.offset, end))

    def _ranked(self, query: str, tag: str, accepts: Test, wanted: int) -> dict[str, SearchItem]:
        """The best items by record id.

        Recall's order varies with `k`, so each page takes the same steps, and a step only appends.
        """
        passed: dict[str, SearchItem] = {}
        for k in _DEPTHS:
            hits = self._memory.recall(query, k=k, tags=[tag, items.INDEXED])
            for hit in hits:
                if self._owns(hit.record) and accepts(
                    (item := items.search_item(hit.record, hit.score)).value
                ):
                    passed.setdefault(hit.id, item)
            if len(passed) >= wanted or len(hits) < k:
                break
        return passed

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        end = _end(op)
        held = {items.item(record).namespace for record in self._tagged(items.prefix_tag(()))}
        matching = {
            namespace[: op.max_depth]
            for namespace in held
            if all(namespace_matches(namespace, condition) for condition in op.match_conditions or ())
        }
        return sorted(matching)[op.offset : end]

    def _tagged(self, tag: str, *, retired: bool = False) -> Iterator[Record]:
        cursor = None
        while True:
            page = self._memory.list(tags=[tag], limit=_PAGE, cursor=cursor, retired=retired)
            yield from filter(self._owns, page)
            if (cursor := page.cursor) is None:
                return

    def _owns(self, record: Record) -> bool:
        """A view also reads wider and shared scopes, whose items it could neither replace nor delete."""
        view, scope = view_of(self._memory), record.scope
        parts = (scope.tenant, scope.user, scope.agent, scope.project)
        return tuple(part or "" for part in parts) == (*view.bucket, view.project)


def _end(op: SearchOp | ListNamespacesOp) -> int:
    offset = checks.count(op.offset, "offset", 0, _LARGEST_BOUND)
    return offset + checks.count(op.limit, "limit", 0, _LARGEST_BOUND)
