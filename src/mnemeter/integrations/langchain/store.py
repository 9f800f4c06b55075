"""LangGraph's `BaseStore` over a view."""

from __future__ import annotations

import asyncio
import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice, takewhile

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from mnemeter.api.hosting import is_server, location_of, time_of, view_of
from mnemeter.api.memory import Memory
from mnemeter.integrations.companion import require_memory
from mnemeter.integrations.langchain import items
from mnemeter.integrations.langchain.matching import Test, namespace_matches, value_filter
from mnemeter.integrations.langchain.owners import Owners
from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict, Forbidden, InvalidInput, NotFound
from mnemeter.model.record import Hit, Record
from mnemeter.model.times import from_micros

_PAGE = 200
_DEPTHS = (50, 500, limits.K)
_LARGEST_BOUND = 10**12


class MnemeterStore(BaseStore):
    """Keeps each item as a record in `memory`'s own scope. The caller closes `memory`.

    With `users=("memories", "{user}")`, a namespace that begins so is kept in that user's scope.
    `"*"` there stands for any label, and a search that names no user visits every user. Namespaces match by
    whole labels and exact case.

    `ttl={"default_ttl": 60, "refresh_on_read": False}` sets the defaults of expiry. A read renews an item
    only once a tenth of its time has passed, because that is a write. `sweep_interval_minutes` is not used.

    Filters take values, nested fields, dotted paths, `$eq`, `$ne`, `$gt`, `$gte`, `$lt` and `$lte`. They
    apply after reading, so a rare match scans the namespace, and `list_namespaces` reads every item. A query
    ranks all fields, or those in `put(..., index=[...])`. Unranked items follow with no score.

    Unlike in `InMemoryStore`:

    - A query needs no `index` setting, and ranks to a depth of 10,000. Without one, the latest come first.
    - A dotted filter key is the field of that name, or else a path, as in LangGraph's SQLite store.
    - Values are JSON within mnemeter's limits. Tuples become lists, and credentials are masked.
    - `$gt` and its kin do not match a field that is no number, and do not raise.
    - A namespace with no items left is not listed.
    - A negative `offset` or `limit` raises `InvalidInput`.
    - The writes of one `batch` are separate transactions.
    """

    supports_ttl = True

    def __init__(
        self, memory: Memory, *, users: Sequence[str] | None = None, ttl: TTLConfig | None = None
    ) -> None:
        self._memory = require_memory(memory)
        self._owners = Owners(memory, users)
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch, and the last write to a key wins."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        writes = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values()
        puts = [op for op in writes if op.value is not None]
        for view, note in [(self._owners.view(op.namespace), items.note(op, self._now())) for op in puts]:
            view.remember(**note)
        for op in writes:
            if op.value is None:
                view, tag = self._owners.view(op.namespace), items.item_tag(op.namespace, op.key)
                _erase(view, list(self._tagged(view, tag, retired=True)))
            else:
                self._owners.warn_of_mixing(op.namespace)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Erase the items whose time is up, which are hidden already. Returns how many."""
        now, count = self._now(), 0
        for view in self._owners.views(()):
            held = self._tagged(view, items.prefix_tag(()), retired=True)
            due = [one for one in held if one.status != "superseded" and one.expires and one.expires <= now]
            expired = [record.id for record in due if _withdrawn(view, record)]
            if expired:
                view.erase(expired)
            count += len(expired)
        return count

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            held = self._tagged(self._owners.view(op.namespace), items.item_tag(op.namespace, op.key))
            if (record := next(held, None)) and op.refresh_ttl:
                self._renew(record)
            return items.item(record) if record else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is not an operation; use those in langgraph.store.base.")

    def _renew(self, record: Record) -> None:
        """By superseding, which fails if the item was replaced or deleted since it was read."""
        view = self._owners.view(items.namespace(record))
        if (expires := items.renewed_expiry(record, self._now())) and not view_of(view).read_only:
            with suppress(Conflict, NotFound, Forbidden):
                view.supersede(record.id, record.text, expires=expires, at=record.at, reason="ttl renewed")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        end, accepts = _end(op), value_filter(op.filter)
        tag, views = items.prefix_tag(op.namespace_prefix), self._owners.views(op.namespace_prefix)
        query = op.query if op.query and op.query.strip() else None
        rankings = [self._ranked(view, query, tag, accepts, end) for view in views] if query else []
        ranked = {hit.id: hit for hit in heapq.merge(*rankings, key=lambda hit: -hit.score)}
        held = (self._tagged(view, tag) for view in views)
        latest = heapq.merge(*held, key=lambda record: record.created_at, reverse=True)
        rest = ((one, None) for one in latest if one.id not in ranked and accepts(one.metadata["value"]))
        page = list(islice(chain(((hit.record, hit.score) for hit in ranked.values()), rest), op.offset, end))
        for record, _ in reversed(page) if op.refresh_ttl else ():
            self._renew(record)
        return [items.search_item(record, score) for record, score in page]

    def _ranked(self, view: Memory, query: str, tag: str, accepts: Test, wanted: int) -> Iterable[Hit]:
        """Recall's order varies with `k`, so each page takes the same steps, and a step only appends."""
        passed: dict[str, Hit] = {}
        for k in _DEPTHS:
            hits = view.recall(query, k=k, tags=[tag, items.INDEXED])
            for hit in hits:
                if self._owns(view, hit.record) and accepts(hit.record.metadata["value"]):
                    passed.setdefault(hit.id, hit)
            if len(passed) >= wanted or len(hits) < k:
                break
        return passed.values()

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        end, conditions = _end(op), op.match_conditions or ()
        path = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        prefix = tuple(takewhile(lambda label: label != "*", path))
        tag = items.prefix_tag(prefix)
        held = {
            items.namespace(one) for view in self._owners.views(prefix) for one in self._tagged(view, tag)
        }
        matching = {
            namespace[: op.max_depth]
            for namespace in held
            if all(namespace_matches(namespace, condition) for condition in conditions)
        }
        return sorted(matching)[op.offset : end]

    def _tagged(self, view: Memory, tag: str, *, retired: bool = False) -> Iterator[Record]:
        cursor = None
        while True:
            page = view.list(tags=[tag], limit=_PAGE, cursor=cursor, retired=retired)
            yield from (record for record in page if self._owns(view, record))
            if (cursor := page.cursor) is None:
                return

    def _owns(self, memory: Memory, record: Record) -> bool:
        """A view also reads wider and shared scopes, whose items it could neither replace nor delete."""
        view, scope = view_of(memory), record.scope
        parts = (scope.tenant, scope.user, scope.agent, scope.project)
        user = self._owners.user(items.namespace(record)) or view_of(self._memory).user
        return user == view.user and tuple(part or "" for part in parts) == (*view.bucket, view.project)

    def _now(self) -> datetime:
        if is_server(location_of(self._memory)):
            return datetime.now(UTC)
        return from_micros(time_of(self._memory))


def _withdrawn(view: Memory, record: Record) -> bool:
    """False if a put came first. Erasing takes every version, and would take that one too."""
    try:
        return record.status == "retracted" or bool(view.retract(record.id, reason="ttl passed"))
    except (Conflict, NotFound):
        return False


def _erase(view: Memory, versions: Iterable[Record]) -> None:
    for record in versions:
        with suppress(NotFound):  # it went with a later version
            view.erase(record.id)


def _end(op: SearchOp | ListNamespacesOp) -> int:
    offset = checks.count(op.offset, "offset", 0, _LARGEST_BOUND)
    return offset + checks.count(op.limit, "limit", 0, _LARGEST_BOUND)
