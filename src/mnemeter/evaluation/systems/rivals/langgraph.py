"""LangGraph's `InMemoryStore` with semantic search on."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.evaluation.systems.rivals import Vectors

SETTINGS = {"store": "InMemoryStore", "index": "exact cosine over the item's text"}
_NAMESPACE = ("memories",)


class LangGraph:
    def __init__(self, vectors: Vectors) -> None:
        from langgraph.store.memory import InMemoryStore

        self._vectors = vectors
        self._searching = False
        self._top_score: float | None = None
        self._store = InMemoryStore(
            index={"dims": vectors.dimensions, "embed": self._embed, "fields": ["text"]}
        )

    def add(self, items: Sequence[Item]) -> None:
        from langgraph.store.base import PutOp

        self._searching = False
        # The store fails on a batch that holds one text twice, so each repeat waits for a later batch.
        waiting = list(items)
        while waiting:
            batch = {item.spoken_text: item.id for item in reversed(waiting)}
            waiting = [item for item in waiting if batch[item.spoken_text] != item.id]
            self._store.batch([PutOp(_NAMESPACE, key, {"text": text}) for text, key in batch.items()])

    def search(self, query: str, k: int) -> list[str]:
        self._searching = True
        found = self._store.search(_NAMESPACE, query=query, limit=k)
        self._top_score = found[0].score if found else None
        return [entry.key for entry in found]

    def top_score(self) -> float | None:
        return self._top_score

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        """The store has one callback for both, and some models encode a query differently."""
        return list(map(self._vectors.of_query, texts)) if self._searching else self._vectors.of_texts(texts)
