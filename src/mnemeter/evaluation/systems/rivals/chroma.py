"""Chroma, in memory, with its default HNSW index over cosine distance."""

from __future__ import annotations

from collections.abc import Sequence
from uuid import uuid4

from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.evaluation.systems.rivals import Vectors

SETTINGS = {"client": "in memory", "index": "HNSW, default parameters, cosine"}


class Chroma:
    def __init__(self, vectors: Vectors) -> None:
        import chromadb

        self._vectors = vectors
        self._top_score: float | None = None
        self._client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
        # In-memory clients share one store in a process, so the name must be new.
        self._collection = self._client.create_collection(
            f"mnemeter-{uuid4().hex}", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )

    def add(self, items: Sequence[Item]) -> None:
        size = self._client.get_max_batch_size()
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            texts = [item.spoken_text for item in batch]
            self._collection.add(
                ids=[item.id for item in batch], documents=texts, embeddings=self._vectors.of_texts(texts)
            )

    def search(self, query: str, k: int) -> list[str]:
        found = self._collection.query(query_embeddings=[self._vectors.of_query(query)], n_results=k)
        self._top_score = next((1 - distance for distance in found["distances"][0]), None)
        return list(found["ids"][0])

    def top_score(self) -> float | None:
        return self._top_score

    def close(self) -> None:
        self._client.delete_collection(self._collection.name)
