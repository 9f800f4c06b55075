"""Figures from weights that never saw the haystack they are scored on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from mnemeter.evaluation.scoring.measures import Cut, ndcg, recall
from mnemeter.fitting.examples import MADE_OF_OTHERS, Example, Loaded
from mnemeter.fitting.training import Recipe, fit, logits_of, signal_names
from mnemeter.recall.ranking.catalogue import KINDS, SIGNALS
from mnemeter.recall.ranking.ranker import Model, using

_FOLDS = 5
_K = 10
_FLOORS = (0.05, 0.1, 0.2, 0.3, 0.5)


def cross_validation(loaded: Sequence[Loaded], examples: Sequence[Example]) -> dict[str, Any]:
    """Each fold's haystacks are asked through `Memory.recall`, with weights fitted on the other folds."""
    cuts: dict[str, list[Cut]] = defaultdict(list)
    top_scores: dict[str, list[float]] = defaultdict(list)
    for fold, rest, held_out in _folds(examples):
        models = _models(rest)
        for one in (one for one in loaded if one.number % _FOLDS == fold):
            cuts[one.dataset] += _asked(one, models)
        for example in held_out:
            kind = "answerable" if example.evidence else "off topic" if example.stray else "unanswerable"
            for name in (kind, f"{kind}: {example.dataset}"):
                top_scores[name].append(_top_score(models["tokens"], example))
    return {
        "cross_validated": {name: _figures(own) for name, own in cuts.items() if own},
        "share_with_no_hit_at_min_score": {
            kind: {"n": len(scores)} | {str(floor): fmean(s < floor for s in scores) for floor in _FLOORS}
            for kind, scores in sorted(top_scores.items())
        },
    }


def left_out(loaded: Sequence[Loaded], examples: Sequence[Example], name: str) -> dict[str, float]:
    """A whole data set, asked with weights fitted on the others."""
    models = models_without(examples, name)
    return _figures([cut for one in loaded if one.dataset == name for cut in _asked(one, models)])


def models_without(examples: Sequence[Example], name: str) -> dict[str, Model]:
    return _models([example for example in examples if example.dataset not in (name, *MADE_OF_OTHERS)])


def _models(examples: Sequence[Example]) -> dict[str, Model]:
    """The default embedder needs no others, and the keywords' only for a query that looks foreign."""
    fallback = fit(examples, signal_names(examples, "keywords"), Recipe(members=1))
    return dict.fromkeys(KINDS, fallback) | {
        "tokens": fit(examples, signal_names(examples, "tokens"), Recipe())
    }


def _asked(one: Loaded, models: dict[str, Model]) -> list[Cut]:
    with using(models):
        return [
            Cut(_K, one.system.search_query(question.query, _K)[:_K], question.relevant)
            for question in one.haystack.questions
        ]


def _figures(cuts: Sequence[Cut]) -> dict[str, float]:
    return {"n": len(cuts), "recall@10": fmean(map(recall, cuts)), "ndcg@10": fmean(map(ndcg, cuts))}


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
