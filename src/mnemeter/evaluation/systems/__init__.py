"""From the names a user types to systems under test. A new one is a module and a row in `_BUILT_IN`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from mnemeter.embedding import load_encoder
from mnemeter.evaluation.systems.baselines import Bm25, Recency, Vector
from mnemeter.evaluation.systems.protocol import System, SystemSpec
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.embedding import Encoder

__all__ = ["System", "SystemSpec", "resolve_systems"]


def _mnemeter(encoder: Encoder) -> SystemSpec:
    from mnemeter.evaluation.systems.engine import Mnemeter

    return SystemSpec("mnemeter", lambda: Mnemeter(encoder.name), {"embedder": encoder.name})


def _bm25(_: Encoder) -> SystemSpec:
    config = {"bm25s": version("bm25s"), "stemmer": "english", "stop words": "english"}
    return SystemSpec("bm25", Bm25, config, baseline=True)


def _vector(encoder: Encoder) -> SystemSpec:
    if encoder.kind == "keywords":
        raise InvalidInput(f"The embedder {encoder.name!r} has no vectors. Name another, or drop 'vector'.")
    return SystemSpec("vector", lambda: Vector(encoder), {"embedder": encoder.name}, baseline=True)


_BUILT_IN: dict[str, Callable[[Encoder], SystemSpec]] = {
    "mnemeter": _mnemeter,
    "bm25": _bm25,
    "vector": _vector,
    "recency": lambda _: SystemSpec("recency", Recency, baseline=True),
    "everything": lambda _: SystemSpec("everything", Recency, baseline=True, uncut=True),
}


def resolve_systems(names: Sequence[str] = (), *, embedder: str | None = None) -> list[SystemSpec]:
    """No names means every built-in system that can run with this embedder."""
    encoder = load_encoder(embedder)
    names = names or [name for name in _BUILT_IN if name != "vector" or encoder.kind != "keywords"]
    for name in names:
        if name not in _BUILT_IN:
            raise InvalidInput(f"There is no system named {name!r}. Choose from {', '.join(_BUILT_IN)}.")
    return [_BUILT_IN[name](encoder) for name in dict.fromkeys(names)]
