"""mnemeter itself, driven through its public API as an application would."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from mnemeter import ALL, Context, Hit, Memory
from mnemeter.api.stored_state import restore
from mnemeter.evaluation.datasets.dataset import Item, Query, Trust
from mnemeter.evaluation.systems.disposable import disposable_store
from mnemeter.model import limits

# The clock of a haystack without times. Fixed, so that runs repeat.
_UNDATED = datetime(2025, 1, 1, tzinfo=UTC)


def _destination(item: Item) -> tuple[str | None, str | None, str]:
    """Project, thread and sensitivity. No thread if the item needs something that only `remember` takes."""
    is_turn = item.type is None or (item.type == "episodic" and bool(item.role or item.speaker))
    is_message = is_turn and not item.key and item.role not in ("system", "developer")
    return item.project, item.thread if is_message else None, item.sensitivity


class Mnemeter:
    min_score: float | None = None

    def __init__(self, embedder: str | None = None) -> None:
        self._now = self._end = _UNDATED
        self._opened = ExitStack()
        store = disposable_store(embedder=embedder, clock=lambda: self._now, in_memory=True)
        self._memory = self._opened.enter_context(store)
        # Several items share a record when one repeats another exactly.
        self._item_ids: dict[str, list[str]] = {}
        self._top_score = 0.0

    def add(self, items: Sequence[Item]) -> None:
        self._end = max((item.at for item in items if item.at), default=_UNDATED)
        self._item_ids |= {id: [item_id] for id, item_id in restore(self._memory, items).items()}
        filled = (item for item in items if item.text.strip() and not item.stored)
        for (project, thread, sensitivity), group in groupby(filled, _destination):
            view = self._memory.scope(project=project) if project else self._memory
            if thread:
                self._add_messages(view, list(group), thread, sensitivity)
            else:
                for item in group:
                    self._remember(view, item)

    def search(self, query: str, k: int) -> list[str]:
        return self.search_query(Query(query), k)

    def search_query(self, query: Query, k: int) -> list[str]:
        return [item_id for _, item_ids in self.hits(query, k) for item_id in item_ids]

    def hits(self, query: Query, k: int) -> list[tuple[Hit, list[str]]]:
        """Each hit, with the items that it stands for."""
        k = min(k, limits.K)  # the harness asks for extra, to make up for hidden items
        hits = self._asking(query).recall(
            query.text, k=k, types=query.trust.types or None, min_score=self.min_score
        )
        self._top_score = hits[0].score if hits else 0.0
        return [(hit, self._item_ids[hit.id]) for hit in hits]

    def context(self, query: Query, budget: int) -> tuple[Context, set[str]]:
        """The prompt blocks for a query, with the items that they hold."""
        context = self._asking(query).load_context(query.text, budget=budget)
        return context, {item_id for id in context.ids for item_id in self._item_ids[id]}

    def feedback(self, query: Query, helpful: Sequence[str], unhelpful: Sequence[str]) -> None:
        good, shown = (
            {id for id, item_ids in self._item_ids.items() if not wanted.isdisjoint(item_ids)}
            for wanted in ({*helpful}, {*helpful, *unhelpful})
        )
        self._asking(query).feedback(query.text, helpful=sorted(good), unhelpful=sorted(shown - good))

    def tune(self) -> bool:
        return self._memory.tune().adopted

    def context_text(self, query: Query, budget: int) -> str:
        return self._asking(query).load_context(query.text, budget=budget).text

    def top_score(self) -> float:
        return self._top_score

    def close(self) -> None:
        self._opened.close()

    def _add_messages(self, view: Memory, items: list[Item], thread: str, sensitivity: str) -> None:
        self._now = max(item.at or self._end for item in items)
        records = view.add_messages(
            [_message(item) for item in items], thread=thread, sensitivity=sensitivity
        )
        for item, record in zip(items, records, strict=True):
            self._item_ids.setdefault(record.id, []).append(item.id)

    def _remember(self, view: Memory, item: Item) -> None:
        self._now = item.at or self._end
        record = view.remember(
            item.spoken_text,
            type=item.type or "semantic",
            key=item.key,
            tags=item.tags,
            sensitivity=item.sensitivity,
            at=item.at,
        )
        self._item_ids.setdefault(record.id, []).append(item.id)

    def _asking(self, query: Query) -> Memory:
        self._now = query.asked_at or self._end + timedelta(seconds=1)
        return self._view(query.trust)

    def _view(self, trust: Trust) -> Memory:
        level = trust.max_sensitivity
        if not trust.projects:
            return self._memory.scope(project=ALL, max_sensitivity=level)
        first, *rest = trust.projects
        others = [self._memory.scope(project=project, max_sensitivity=level) for project in rest]
        return self._memory.scope(project=first, max_sensitivity=level, also=others)


def _message(item: Item) -> dict[str, Any]:
    fields = {"role": item.role or "user", "content": item.text, "name": item.speaker, "at": item.at}
    return {"id": item.id, **{name: value for name, value in fields.items() if value}}
