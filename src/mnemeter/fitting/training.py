"""Fitting a ranking model with a softmax loss over each shortlist, then calibrating its scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mnemeter.fitting.examples import Example
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.catalogue import FROM_STATEMENTS, KINDS, SIGNALS, UNFITTED, Needs
from mnemeter.recall.ranking.ranker import (
    CONDITIONS,
    EVIDENCE,
    IDENTIFIER_LIFT,
    Model,
    calibration_inputs,
    evidence_table,
    logistic,
    signal_table,
)

_CALIBRATED_DEPTH = 10
_SMALL, _SMALL_SHARE = 0.5, 0.45
_PRIOR = {"meaning": 2.5, "keywords_record": 2.0, "tokens": 1.0, "place_on_side": -0.5}
"""What the decay pulls towards, so that on strange data the model falls back on plain search."""
_HEDGE = {"place_on_side": -0.4, "assistant_unasked": -1.0}
"""Set, not fitted: in a strange store, an assistant's long replies must not crowd out the user's words."""
_STRAY_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Recipe:
    members: int = 5
    """Networks fitted from different seeds, whose average is stored as one."""
    units: int = 16
    steps: int = 900
    batch: int = 32
    rate: float = 0.01
    decay: float = 0.025
    dropout: float = 0.15


def signal_names(examples: Sequence[Example], kind: Needs) -> tuple[str, ...]:
    names = {name for example in examples for name in example.signals} - UNFITTED
    return tuple(sorted(name for name in names if SIGNALS[name].needs in KINDS[KINDS.index(kind) :]))


def logits_of(model: Model, example: Example) -> Array:
    table = signal_table(example.signals, model.signals, len(example.relevant))
    logits: Array = model.logits(table) + IDENTIFIER_LIFT * example.signals.get("identifier", 0)
    return logits


def fit(examples: Sequence[Example], names: tuple[str, ...], recipe: Recipe) -> Model:
    usable = [example for example in examples if example.relevant.any()]
    width = max(len(example.relevant) for example in usable)
    tables = np.zeros((len(usable), width, len(names)), np.float32)
    offsets = np.full((len(usable), width), -1e4, np.float32)  # padding can never win
    targets = np.zeros((len(usable), width), np.float32)
    for place, example in enumerate(usable):
        size = len(example.relevant)
        tables[place, :size] = signal_table(example.signals, names, size)
        offsets[place, :size] = IDENTIFIER_LIFT * example.signals.get("identifier", 0)
        targets[place, :size] = example.relevant / np.sqrt(example.evidence * example.relevant.sum())
    # A store of format 3 has no statements until it is reindexed, and must rank well without.
    tables[::7, :, np.isin(names, FROM_STATEMENTS)] = 0
    real = tables[offsets > -1]
    # The floor keeps a rare signal from being blown up into a large one.
    mean, scale = real.mean(axis=0), np.maximum(real.std(axis=0), 0.25)
    standard = (tables - mean) / scale
    prior = np.array([_PRIOR.get(name, 0) for name in names], np.float32)
    offsets += tables @ prior
    shares = _shares(usable)
    members = [
        _descend(standard, offsets, targets, shares, recipe, np.random.default_rng(seed))
        for seed in range(recipe.members)
    ]
    linear, hidden, bias, output = zip(*members, strict=True)
    weights = np.concatenate(hidden, axis=1) / scale[:, None]
    model = Model(
        signals=names,
        linear=prior + [_HEDGE.get(name, 0) for name in names] + np.mean(linear, axis=0) / scale,
        hidden=weights,
        bias=np.concatenate(bias) - mean @ weights,
        output=np.concatenate(output) / recipe.members,
        calibration=np.zeros(2 + len(EVIDENCE)),
    )
    return replace(model, calibration=_calibrate(model, examples))


def _shares(examples: Sequence[Example]) -> Array:
    """A data set counts by the square root of its size, so that the largest does not set the weights."""
    sizes = Counter(example.dataset for example in examples)
    shares = np.array([sizes[example.dataset] ** -0.5 for example in examples])
    # In a small haystack the shortlist is most of it, and so is easier than one in use.
    shares[[example.signals.get("store_size", [0])[0] < _SMALL for example in examples]] *= _SMALL_SHARE
    normalised: Array = shares / shares.sum()
    return normalised


def _descend(
    tables: Array, offsets: Array, targets: Array, shares: Array, recipe: Recipe, random: np.random.Generator
) -> list[Array]:
    """Adam on the cross-entropy between each shortlist's softmax and its evidence."""
    count = tables.shape[2]
    shapes = (count,), (count, recipe.units), (recipe.units,), (recipe.units,)
    weights = [random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
    linear, hidden, bias, output = weights
    linear *= 0
    moments = [(np.zeros_like(weight), np.zeros_like(weight)) for weight in weights]
    for step, batch in enumerate(random.choice(len(tables), (recipe.steps, recipe.batch), p=shares), 1):
        rows = tables[batch]
        kept = random.random((recipe.batch, 1, recipe.units)) >= recipe.dropout
        inputs = rows @ hidden + bias
        gates = (inputs > 0) * (kept / np.float32(1 - recipe.dropout))
        units = inputs * gates
        logits = rows @ linear + units @ output + offsets[batch]
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances *= targets[batch].sum(axis=1, keepdims=True) / chances.sum(axis=1, keepdims=True)
        error = (chances - targets[batch]).ravel() / recipe.batch
        rows, gates, units = (one.reshape(len(error), one.shape[2]) for one in (rows, gates, units))
        back = error[:, None] * output * gates
        gradients = error @ rows, rows.T @ back, (error @ gates) * output, error @ units
        rate = recipe.rate * min(1.0, 2 * (1 - step / recipe.steps) + 0.02)
        for weight, gradient, (first, second) in zip(weights, gradients, moments, strict=True):
            pulled = gradient + recipe.decay * weight
            first += 0.1 * (pulled - first)
            second += 0.01 * (pulled**2 - second)
            weight -= rate * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
    return weights


def _calibrate(model: Model, examples: Sequence[Example]) -> Array:
    """Logistic regression of relevance over the first hits, unanswerable questions included."""
    rows, labels = [], []
    for example in (examples := [example for example in examples if len(example.relevant)]):
        logits = logits_of(model, example)
        first = np.argsort(-logits)[:_CALIBRATED_DEPTH]
        signals = {n: v for n, v in example.signals.items() if "meaning" in model.signals or n != "cosine"}
        rows.append(calibration_inputs(logits, evidence_table(signals, model.signals, len(logits)))[first])
        labels.append(example.relevant[first])
    inputs, outcomes = np.concatenate(rows), np.concatenate(labels)
    shares = _shares(examples) * [_STRAY_SHARE if example.stray else 1 for example in examples]
    counts = np.repeat(shares * len(examples), list(map(len, labels)))
    free = np.ones(inputs.shape[1], np.bool_)
    signs = np.array([1, 0, *(CONDITIONS.get(name, 1) for name in EVIDENCE)])
    while True:
        weights = np.zeros(inputs.shape[1])
        weights[free] = logistic(inputs[:, free], outcomes, 0.1, counts=counts)
        # More evidence must never lower a score, nor a larger store raise one.
        if not (negative := weights * signs < 0).any():
            return weights
        free &= ~negative
