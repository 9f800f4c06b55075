"""Measures of one ranking against binary labels. A new one is a function and a row in MEASURES."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

TOKEN_COUNTER = "characters ÷ 4, or 1 each for Chinese, Japanese and Korean, rounded up for each item"
BUDGET_METRIC = "budget_recall@1000"
"""What a system that rewrites text is compared on."""


@dataclass(frozen=True, slots=True)
class Cut:
    """The first `k` results of a ranking, or fewer if no more came back."""

    k: int
    ids: Sequence[str]
    relevant: frozenset[str]
    tokens: Sequence[int] = ()

    @property
    def hit_ranks(self) -> list[int]:
        return [rank for rank, item_id in enumerate(self.ids, 1) if item_id in self.relevant]


def recall(cut: Cut) -> float:
    return len(cut.hit_ranks) / len(cut.relevant)


def precision(cut: Cut) -> float:
    return len(cut.hit_ranks) / cut.k


def precision_of_returned(cut: Cut) -> float:
    """What Venkai calls precision."""
    return len(cut.hit_ranks) / len(cut.ids) if cut.ids else 0.0


def reciprocal_rank(cut: Cut) -> float:
    return next((1 / rank for rank in cut.hit_ranks), 0.0)


def ndcg(cut: Cut) -> float:
    return _gain(cut.hit_ranks) / _gain(range(1, min(len(cut.relevant), cut.k) + 1))


def _gain(ranks: Iterable[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    score: Callable[[Cut], float]
    definition: str


MEASURES = (
    Measure("recall", recall, "Relevant items in the first k ÷ all relevant items."),
    Measure("precision", precision, "Relevant items in the first k ÷ k, even when fewer came back."),
    Measure(
        "precision_of_returned",
        precision_of_returned,
        "Relevant items in the first k ÷ the items returned there; 0 when there are none.",
    ),
    Measure("mrr", reciprocal_rank, "1 ÷ the rank of the first relevant item; 0 if none is in the first k."),
    Measure(
        "ndcg",
        ndcg,
        "The sum of 1 ÷ log2(rank + 1) over relevant items in the first k ÷ that sum for the best ranking.",
    ),
    Measure("any_hit", lambda cut: float(recall(cut) > 0), "1 if any relevant item is in the first k."),
    Measure("all_hit", lambda cut: float(recall(cut) == 1), "1 if every relevant item is in the first k."),
    Measure("tokens", lambda cut: sum(cut.tokens), f"Tokens in the first k items: {TOKEN_COUNTER}."),
)
