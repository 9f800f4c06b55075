"""Mem0's open-source `Memory`: raw, or extracting facts with the user's own settings."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.evaluation.datasets.json_files import read_json
from mnemeter.evaluation.systems.protocol import Rewritten
from mnemeter.evaluation.systems.rivals import Vectors
from mnemeter.model.errors import InvalidInput

_OFF = "off: not installed, or its model did not load"
_KEYWORDS, _ENTITIES = "keyword search", "entity boost"
_USER = "mnemeter"
# Mem0 builds these clients at start even when it never calls them. This one cannot reach anything.
_UNUSED = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "unused://"}}


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_json(path)
    if not isinstance(settings, dict) or not isinstance(settings.get("llm"), dict):
        raise InvalidInput(
            f'{path} needs an "llm" object, as Memory.from_config takes, such as '
            '{"llm": {"provider": "openai", "config": {"model": "NAME"}}}.'
        )
    return settings


def describe(vectors: Vectors, store: str, settings: Mapping[str, Any] | None) -> dict[str, str]:
    """For the report. Only names are taken from the settings, which can hold keys."""
    with closing(Mem0(vectors, store)) as probe:
        features = probe.features
    described = {
        "infer": str(settings is not None),
        "vector store": f"{store.capitalize()}, local",
        "threshold": "0",
        **{name: "on" if loaded else _OFF for name, loaded in features.items()},
    }
    if features[_ENTITIES] and settings is None:
        described[_ENTITIES] = "loaded but idle: Mem0 links entities only when it extracts"
    for part in ("llm", "embedder", "reranker"):
        if isinstance(chosen := (settings or {}).get(part), dict):
            model = (chosen.get("config") or {}).get("model", "default model")
            described[part] = f"{chosen.get('provider', 'openai')}, {model}"
    return described


class _Embedder:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text], memory_action)[0]

    def embed_batch(self, texts: Sequence[str], memory_action: str | None = "add") -> list[list[float]]:
        if memory_action == "search":
            return list(map(self._vectors.of_query, texts))
        return self._vectors.of_texts(texts)


class Mem0:
    def __init__(
        self,
        vectors: Vectors,
        store: str,
        settings: Mapping[str, Any] | None = None,
        reported: Mapping[str, str] | None = None,
    ) -> None:
        os.environ["MEM0_TELEMETRY"] = "False"  # read at import
        from mem0 import Memory
        from mem0.utils.spacy_models import get_nlp_full

        self._infer = settings is not None
        self._top_score: float | None = None
        self._folder = TemporaryDirectory(prefix="mnemeter-mem0-", ignore_cleanup_errors=True)
        own = deepcopy(dict(settings or {}))
        self._rerank = bool(own.get("reranker"))
        self._store = store
        self._file = file = f"{self._folder.name}/vectors.db"
        place = {"url": file, "token": "", "metric_type": "COSINE"} if store == "milvus" else {"path": file}
        config = {**place, "embedding_model_dims": _dimensions(own, vectors)}
        # The user's own stores are never opened: a trial must start empty and leave nothing behind.
        fresh = {"vector_store": {"provider": store, "config": config}, "history_db_path": ":memory:"}
        self._memory = Memory.from_config({"llm": _UNUSED, "embedder": _UNUSED, **own, **fresh})
        if "embedder" not in own:
            self._memory.embedding_model = _Embedder(vectors)
        if store == "milvus":
            _make_keyword_scores_positive(self._memory.vector_store)
        # Mem0 carries on without either when it fails to load, so being installed proves nothing.
        self.features = {
            _KEYWORDS: self._memory.vector_store.keyword_search("probe") is not None,
            _ENTITIES: get_nlp_full() is not None,
        }
        for name, loaded in self.features.items():
            if reported and loaded != (reported[name] != _OFF):
                self.close()
                raise RuntimeError(f"Mem0's {name} loaded for only part of the run. Run it again.")

    def add(self, items: Sequence[Item]) -> None:
        """One call an item, so that each fact has one source."""
        for item in items:
            if item.text.strip():
                role = "assistant" if item.role == "assistant" else "user"
                message = {"role": role, "content": item.spoken_text}
                self._memory.add([message], user_id=_USER, metadata={"source": item.id}, infer=self._infer)

    def search(self, query: str, k: int) -> list[str | Rewritten]:
        found = self._memory.search(
            query, top_k=k, filters={"user_id": _USER}, threshold=0.0, rerank=self._rerank
        )["results"]
        self._top_score = found[0]["score"] if found else None
        facts = [Rewritten(entry["memory"], (entry["metadata"]["source"],)) for entry in found]
        return [fact if self._infer else fact.sources[0] for fact in facts]

    def top_score(self) -> float | None:
        return self._top_score

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()
        if self._store == "milvus":  # its server outlives the client
            from milvus_lite.server_manager import server_manager_instance

            server_manager_instance.release_server(self._file)
        self._folder.cleanup()


def _make_keyword_scores_positive(store: Any) -> None:
    """Milvus Lite negates its BM25 scores, and Mem0 would ignore every one of them."""
    search = store.keyword_search

    def positive(*arguments: Any, **options: Any) -> Any:
        found = search(*arguments, **options)
        return found and [hit.model_copy(update={"score": abs(hit.score)}) for hit in found]

    store.keyword_search = positive


def _dimensions(settings: Mapping[str, Any], vectors: Vectors) -> int:
    if "embedder" not in settings:
        return vectors.dimensions
    if dimensions := (settings["embedder"].get("config") or {}).get("embedding_dims"):
        return int(dimensions)
    raise InvalidInput(
        'Give "embedding_dims" in the config of your Mem0 embedder, or leave the embedder out.'
    )
