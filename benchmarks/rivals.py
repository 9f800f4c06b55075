"""Time Chroma and Mem0 beside mnemeter, on the same turns and with the same model."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from corpus import USER, Turn
from running import BULK_TURNS, Figure, Rows, Run, ingest_rate, option_parser, positive, run_rows
from timing import K, Step, latencies, recalling, require_hits

from mnemeter import Memory
from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder

_ENCODER = load_encoder(DEFAULT_EMBEDDER)


def chroma(run: Run) -> Iterator[Figure]:
    import chromadb

    name, size = f"Chroma {version('chromadb')}", run.options.turns
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        client = chromadb.PersistentClient(scratch, chromadb.Settings(anonymized_telemetry=False))
        written, searched = (
            client.create_collection(label, embedding_function=None, metadata={"hnsw:space": "cosine"})
            for label in ("written", "searched")
        )

        def write(turns: Sequence[Turn]) -> None:
            encoded = _ENCODER.encode_passages([turn.spoken for turn in turns])
            _add_to_chroma(written, turns, [passage.vector for passage in encoded])

        yield ingest_rate(f"{name} ingest", run.corpus.turns(run.options.ingest), write)
        entries = run.corpus.indexed(size)
        while batch := list(islice(entries, BULK_TURNS)):
            vectors = [np.frombuffer(passages[0].vector, np.int8) for _, passages in batch]
            _add_to_chroma(searched, [turn for turn, _ in batch], vectors)

        def searching(where: dict[str, str] | None) -> Step:
            return lambda query: require_hits(
                searched.query([_ENCODER.encode_query(query).vector], n_results=K, where=where)["ids"][0],
                query,
            )

        searches = {f"{name}, no filter": searching(None), f"{name}, filtered": searching({"user": USER})}
        yield from _beside_mnemeter(run, size, searches)
        client.close()


def _add_to_chroma(collection: Any, turns: Sequence[Turn], vectors: Sequence[np.ndarray]) -> None:
    collection.add(
        ids=[turn.id for turn in turns],
        embeddings=np.array(vectors, np.float32),
        documents=[turn.spoken for turn in turns],
        metadatas=[{"user": USER} for _ in turns],
    )


class Mem0Embedder:
    """Our encoder, in the shape that Mem0 calls."""

    def __init__(self, config: object) -> None:
        self.config = config

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: Sequence[str], memory_action: str = "add") -> list[list[float]]:
        return [passage.vector.tolist() for passage in _ENCODER.encode_passages(texts)]


def mem0(run: Run) -> Iterator[Figure]:
    name, size = f"Mem0 {version('mem0ai')}", run.options.mem0_turns
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        memory = _open_mem0(Path(scratch))

        def write(turns: Sequence[Turn]) -> None:
            messages = [{"role": "user", "content": turn.spoken} for turn in turns]
            memory.add(messages, user_id=USER, infer=False)

        def search(query: str) -> None:
            found = memory.search(query, top_k=K, filters={"user_id": USER}, threshold=0)
            require_hits(found["results"], query)

        yield ingest_rate(f"{name} ingest", [turn for turn, _ in run.corpus.indexed(size)], write)
        yield from _beside_mnemeter(run, size, {name: search})
        memory.vector_store.client.close()


def _open_mem0(folder: Path) -> Any:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))  # both are read on import
    import mem0 as library
    from mem0.utils.factory import EmbedderFactory

    # Mem0 accepts only the providers that it lists, so ours takes the place of one.
    EmbedderFactory.provider_to_class["huggingface"] = f"{__name__}.{Mem0Embedder.__name__}"
    dimensions = len(_ENCODER.encode_query("size").vector)
    qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": dimensions, "on_disk": True}
    return library.Memory.from_config(
        {
            "embedder": {"provider": "huggingface"},
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},  # infer=False never calls it
            "history_db_path": str(folder / "history.db"),
        }
    )


def _beside_mnemeter(run: Run, size: int, searches: Mapping[str, Step]) -> Iterator[Figure]:
    with Memory(run.store(size)) as memory:
        found = latencies(run.queries, {**searches, "mnemeter": recalling(memory.scope(user=USER))})
    for name, latency in found.items():
        detail = f"p95 {latency.p95:.1f}x, {latency}"
        yield Figure(f"{name}, {size:,} turns", latency.median, "x encoder", detail)


ROWS: Rows = {"chroma": chroma, "mem0": mem0}

if __name__ == "__main__":
    parser = option_parser(__doc__, ROWS)
    parser.add_argument(
        "--mem0-turns", type=positive, default=3072, help="turns in Mem0, which writes slowly"
    )
    sys.exit(run_rows(parser, ROWS))
