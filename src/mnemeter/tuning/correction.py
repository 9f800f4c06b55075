"""Fitting a linear correction to the ranker, and testing it on queries that the fit did not see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.catalogue import Needs
from mnemeter.recall.ranking.ranker import calibration_inputs, logistic

FEWEST = 15
LEVEL = 0.04
"""Under 5%, because folds share their training data and so look more alike than they are."""

_K = 10
_DISCOUNTS = 1 / np.log2(np.arange(_K) + 2)
_FOLDS = 10
_PULL = 10.0
"""Towards the shipped ranker. Refitting from scratch on few queries does harm."""
_CALIBRATION_PULL = 5.0
_LEAST_SPREAD = 0.1
_STEPS = 8
_FLIPS = 4000
_POWER = 2.6  # the standard errors of gain that pass the test four times in five


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """A labelled query's shortlist."""

    query: str
    kind: Needs
    table: Array
    logits: Array
    evidence: Array
    helpful: Array
    wanted: int
    """How many memories were helpful, shortlisted or not; 0 if nothing answers the query."""


class Trial(NamedTuple):
    before: Array
    """A row for each answerable case: nDCG, then recall."""
    after: Array
    p_value: float
    more_labels: int | None
    logits: list[Array]
    """For every case, from a fit that did not see it."""


def fit(cases: Sequence[Case]) -> Array:
    """What to add to each signal's weight: Newton's method on a softmax loss over each shortlist."""
    if not (usable := [case for case in cases if case.helpful.any()]):
        return np.zeros(cases[0].table.shape[1])
    sizes = np.array([len(case.logits) for case in usable])
    starts = np.cumsum(sizes) - sizes
    table = np.concatenate([case.table - case.table.mean(axis=0) for case in usable])
    spread = np.maximum(table.std(axis=0), _LEAST_SPREAD)
    table /= spread
    base = np.concatenate([case.logits for case in usable])
    targets = np.concatenate([case.helpful / case.helpful.sum() for case in usable])

    def loss(weights: Array) -> tuple[float, Array]:
        logits = base + table @ weights.astype(np.float32)
        logits = logits - np.logaddexp.reduceat(logits, starts).repeat(sizes)
        return float(_PULL * weights @ weights - targets @ logits), np.exp(logits).astype(np.float32)

    weights = np.zeros(table.shape[1])
    value, chances = loss(weights)
    for _ in range(_STEPS):
        weighted = table * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        curvature = table.T @ weighted - means.T @ means + 2 * _PULL * np.eye(len(weights))
        step = np.linalg.solve(curvature, (chances - targets) @ table + 2 * _PULL * weights)
        while (tried := loss(weights - step))[0] > value + 1e-3:
            step /= 2
        weights, gained, (value, chances) = weights - step, value - tried[0], tried
        if gained < 0.01:
            break
    added: Array = weights / spread
    return added


def cross_validate(cases: Sequence[Case]) -> Trial:
    """Cases with the same query, from different users, fall in one fold and count once in the test."""
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(case.query, len(numbers)) for case in cases])
    folds = groups % _FOLDS
    fits = {
        fold: fit([case for case, own in zip(cases, folds, strict=True) if own != fold])
        for fold in set(folds.tolist())
    }
    logits = [case.logits + case.table @ fits[fold] for case, fold in zip(cases, folds, strict=True)]
    answerable = [place for place, case in enumerate(cases) if case.wanted]
    before = np.array([measures(cases[place], cases[place].logits) for place in answerable])
    after = np.array([measures(cases[place], logits[place]) for place in answerable])
    _, group, repeats = np.unique(groups[answerable], return_inverse=True, return_counts=True)
    gains = np.bincount(group, (after - before).mean(axis=1)) / repeats
    return Trial(before, after, _p_value(gains), _more_labels(gains), logits)


def measures(case: Case, logits: Array) -> tuple[float, float]:
    found = case.helpful[np.argsort(-logits, kind="stable")[:_K]]
    return float(
        found @ _DISCOUNTS[: len(found)] / _DISCOUNTS[: case.wanted].sum()
    ), found.sum() / case.wanted


def calibrated(shipped: Array, cases: Sequence[Case], logits: Sequence[Array]) -> Array:
    """The calibration with its slope and level refitted on the first hits, so that a score stays a chance."""
    firsts = [np.argsort(-own)[:_K] for own in logits]
    parts = list(zip(cases, logits, firsts, strict=True))
    inputs = np.concatenate([calibration_inputs(own, case.evidence)[first] for case, own, first in parts])
    outcomes = np.concatenate([case.helpful[first] for case, _, first in parts])
    calibration = shipped.astype(float)
    calibration[:2] += logistic(inputs[:, :2], outcomes, _CALIBRATION_PULL, inputs @ calibration)
    calibration[0] = max(calibration[0], 0.1)  # a score must rise with the logit
    return calibration


def _p_value(gains: Array) -> float:
    """How often the gains sum to as much with their signs drawn at random."""
    flipped = np.random.default_rng(0).integers(0, 2, (_FLIPS, len(gains)), np.int8) @ gains
    return float((1 + (flipped <= 1e-12).sum()) / (1 + _FLIPS))


def _more_labels(gains: Array) -> int | None:
    if gains.mean() <= 0.002:
        return None
    needed = (_POWER * gains.std() / gains.mean()) ** 2
    return 10 * max(1, ceil((needed - len(gains)) / 10))
