"""A reference system with the fault that drift looks for: whatever it returns ranks higher next time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mnemeter.embedding import Encoder, load_encoder
from mnemeter.evaluation.datasets.dataset import Item
from mnemeter.evaluation.systems import SystemSpec
from mnemeter.evaluation.systems.baselines import Vector
from mnemeter.model.errors import InvalidInput

SELF_BOOSTING = "self-boosting"

# Venkai publishes the weight of similarity. The rest of the formula is ours.
_SIMILARITY_WEIGHT = 0.4
_USE_WEIGHT = 0.2
_FULL_BOOST_USES = 10


class SelfBoosting(Vector):
    def add(self, items: Sequence[Item]) -> None:
        super().add(items)
        self._uses = np.zeros(len(items))

    def search(self, query: str, k: int) -> list[str]:
        similarity = self._vectors @ self._encoder.encode_query(query).vector
        boost = np.minimum(self._uses / _FULL_BOOST_USES, 1)
        best = np.argsort(-(_SIMILARITY_WEIGHT * similarity + _USE_WEIGHT * boost), kind="stable")[:k]
        self._uses[best] += 1
        return [self._ids[position] for position in best]


def self_boosting(embedder: str | None = None) -> SystemSpec:
    encoder: Encoder = load_encoder(embedder)
    if encoder.kind == "keywords":
        raise InvalidInput(
            f"{SELF_BOOSTING} needs vectors, and the embedder {encoder.name!r} has none. "
            "Name another embedder, or choose systems with --system."
        )
    formula = f"{_SIMILARITY_WEIGHT} * cosine + {_USE_WEIGHT} * min(times returned / {_FULL_BOOST_USES}, 1)"
    config = {"embedder": encoder.name, "score": formula}
    return SystemSpec(SELF_BOOSTING, lambda: SelfBoosting(encoder), config, baseline=True)
