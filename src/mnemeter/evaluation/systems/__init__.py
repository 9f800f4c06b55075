"""From the names a user types to systems under test. A new one is a module and a row in `_EMBEDDING`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from mnemeter.embedding import load_encoder
from mnemeter.evaluation.systems.baselines import Bm25, Recency, Vector
from mnemeter.evaluation.systems.custom import custom_system
from mnemeter.evaluation.systems.fingerprint import fingerprint
from mnemeter.evaluation.systems.protocol import Rewritten, System, SystemSpec
from mnemeter.evaluation.systems.rivals import Vectors, chroma, installed, langgraph, mem0
from mnemeter.evaluation.systems.run_file import run_file_system
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.embedding import Encoder

__all__ = ["Rewritten", "System", "SystemSpec", "resolve_systems"]

_DEFAULT = ("mnemeter", "bm25", "vector", "recency", "everything")
_RIVALS = ("mem0", "mem0-milvus", "chroma", "langgraph")


def _mnemeter(encoder: Encoder) -> SystemSpec:
    from mnemeter.evaluation.systems.ours import Mnemeter

    return SystemSpec("mnemeter", lambda: Mnemeter(encoder.name))


def _bm25(name: str, *, long_stop_list: bool) -> SystemSpec:
    config = {
        "bm25s": version("bm25s"),
        "stemmer": "english",
        "stop words": "english, the long list" if long_stop_list else "english",
        "unspaced scripts": "characters and pairs",
    }
    return SystemSpec(name, lambda: Bm25(long_stop_list=long_stop_list), config, baseline=True)


def _chroma(encoder: Encoder) -> SystemSpec:
    config = installed("chromadb", "chroma") | chroma.SETTINGS
    return SystemSpec("chroma", lambda: chroma.Chroma(Vectors(encoder)), config)


def _langgraph(encoder: Encoder) -> SystemSpec:
    config = installed("langgraph", "langgraph") | langgraph.SETTINGS
    return SystemSpec("langgraph", lambda: langgraph.LangGraph(Vectors(encoder)), config)


def _mem0(encoder: Encoder, path: Path | None = None, store: str = "qdrant") -> SystemSpec:
    settings = mem0.read_settings(path) if path else None
    config = installed("mem0ai", "mem0")
    if store == "milvus":
        config |= installed("pymilvus", "mem0-milvus") | installed("milvus-lite", "mem0-milvus")
    config |= mem0.describe(Vectors(encoder), store, settings)
    source = fingerprint([path]) if path else None
    return SystemSpec(
        "mem0", lambda: mem0.Mem0(Vectors(encoder), store, settings, config), config, source=source
    )


_PLAIN: dict[str, Callable[[], SystemSpec]] = {
    "bm25": lambda: _bm25("bm25", long_stop_list=False),
    "bm25-questions": lambda: _bm25("bm25-questions", long_stop_list=True),
    "recency": lambda: SystemSpec("recency", Recency, baseline=True, timed=()),
    "everything": lambda: SystemSpec("everything", Recency, baseline=True, uncut=True, timed=()),
}
_EMBEDDING: dict[str, Callable[[Encoder], SystemSpec]] = {
    "mnemeter": _mnemeter,
    "vector": lambda encoder: SystemSpec("vector", lambda: Vector(encoder), baseline=True),
    "mem0": _mem0,
    "mem0-milvus": lambda encoder: _mem0(encoder, store="milvus"),
    "chroma": _chroma,
    "langgraph": _langgraph,
}


def resolve_systems(names: Sequence[str] = (), *, embedder: str | None = None) -> list[SystemSpec]:
    """No names means ours and every baseline that can run with this embedder.

    A rival is a baseline when anything else is under test, and is under test otherwise.
    """
    if not names:
        has_vectors = load_encoder(embedder).kind != "keywords"
        names = [name for name in _DEFAULT if name != "vector" or has_vectors]
    specs = [_resolve(name, embedder) for name in dict.fromkeys(names)]
    if all(spec.baseline or _is_rival(spec.name) for spec in specs):
        return specs
    return [replace(spec, baseline=True) if _is_rival(spec.name) else spec for spec in specs]


def _is_rival(name: str) -> bool:
    return name.partition(":")[0] in _RIVALS and not _is_mem0_with_settings(name)


def _is_mem0_with_settings(name: str) -> bool:
    return name.startswith("mem0:") and name.lower().endswith(".json")


def _resolve(name: str, embedder: str | None) -> SystemSpec:
    kind, _, variant = name.partition(":")
    if kind == "trec" or name.lower().endswith(".trec"):
        return run_file_system(name, Path(name.removeprefix("trec:")).expanduser())
    if name in _PLAIN:
        return replace(_PLAIN[name](), source="built in")
    if _is_mem0_with_settings(name):
        return _with_embedder(name, lambda encoder: _mem0(encoder, Path(variant).expanduser()), embedder)
    if kind not in _EMBEDDING and name.lower().endswith((".yaml", ".yml", ".json")):
        from mnemeter.evaluation.systems.services.described import service_system

        return service_system(name, Path(name).expanduser())
    if kind in _EMBEDDING:
        return _with_embedder(name, _EMBEDDING[kind], variant or embedder)
    if kind and variant:
        return custom_system(name)
    raise InvalidInput(
        f"There is no system named {name!r}. Choose from {', '.join(_DEFAULT + _RIVALS)}, "
        "or give SERVICE.yaml, module:Class or trec:FILE."
    )


def _with_embedder(name: str, build: Callable[[Encoder], SystemSpec], embedder: str | None) -> SystemSpec:
    encoder = load_encoder(embedder)
    if encoder.kind == "keywords" and build is not _mnemeter:
        raise InvalidInput(f"The embedder {encoder.name!r} has no vectors. Name another, or drop {name!r}.")
    spec = build(encoder)
    config = {"embedder": encoder.name, **spec.config}
    return replace(spec, name=name, config=config, source=spec.source or "built in")
