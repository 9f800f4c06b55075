"""Figures from weights that never saw the haystack they are scored on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from mnemeter.evaluation.scoring.measures import Cut, ndcg, recall
from mnemeter.fitting.examples import Example, Loaded
from mnemeter.fitting.training import Recipe, fit, logits_of, signal_names
from mnemeter.recall.ranking.catalogue import KINDS, SIGNALS
from mnemeter.recall.ranking.ranker import Model, using

_FOLDS = 5
_K = 10
_FLOORS = (0.1, 0.2, 0.3)


def cross_validation(loaded: Sequence[Loaded], examples: Sequence[Example]) -> dict[str, Any]:
    """Each fold's haystacks are asked through `Memory.recall`, with weights fitted on the other folds."""
    cuts: dict[str, list[Cut]] = defaultdict(list)
    top_scores: dict[str, list[float]] = defaultdict(list)
    for fold, rest, held_out in _folds(examples):
        models: dict[str, Model] = {kind: fit(rest, signal_names(examples, kind), Recipe()) for kind in KINDS}
        with using(models):
            for one in (one for one in loaded if one.number % _FOLDS == fold):
                for question in one.haystack.questions:
                    ids = one.system.search_query(question.query, _K)[:_K]
                    cuts[one.dataset].append(Cut(_K, ids, question.relevant))
        for example in held_out:
            kind = "answerable" if example.evidence else "off topic" if example.stray else "unanswerable"
            top_scores[kind].append(_top_score(models["tokens"], example))
    return {
        "cross_validated": {
            name: {"n": len(own), "recall@10": fmean(map(recall, own)), "ndcg@10": fmean(map(ndcg, own))}
            for name, own in cuts.items()
        },
        "share_with_no_hit_at_min_score": {
            kind: {"n": len(scores)} | {str(floor): fmean(s < floor for s in scores) for floor in _FLOORS}
            for kind, scores in top_scores.items()
        },
    }


def ablation(examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    """Cross-validated recall with one group of signals left out, over the same shortlists."""
    names = signal_names(examples, "tokens")
    variants = {
        "all signals": (names, Recipe(members=1)),
        "no hidden layer": (names, Recipe(members=1, units=0)),
    }
    for group in sorted({SIGNALS[name].group() for name in names}):
        kept = tuple(name for name in names if SIGNALS[name].group() != group)
        variants[f"without {group}"] = kept, Recipe(members=1)
    return {label: _recall_by_dataset(examples, *variant) for label, variant in variants.items()}


def _folds(examples: Sequence[Example]) -> Iterator[tuple[int, list[Example], list[Example]]]:
    for fold in sorted({example.haystack % _FOLDS for example in examples}):
        held_out = [example for example in examples if example.haystack % _FOLDS == fold]
        yield fold, [example for example in examples if example.haystack % _FOLDS != fold], held_out


def _recall_by_dataset(
    examples: Sequence[Example], names: tuple[str, ...], recipe: Recipe
) -> dict[str, float]:
    found: dict[str, list[float]] = defaultdict(list)
    for _, rest, held_out in _folds(examples):
        model = fit(rest, names, recipe)
        for example in (example for example in held_out if example.evidence):
            first = np.argsort(-logits_of(model, example))[:_K]
            found[example.dataset].append(example.relevant[first].sum() / example.evidence)
    return {name: fmean(shares) for name, shares in found.items()}


def _top_score(model: Model, example: Example) -> float:
    return (
        float(model.scores(logits_of(model, example), example.signals).max())
        if len(example.relevant)
        else 0.0
    )
