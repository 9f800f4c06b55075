"""Intervals and tests for means over questions that come in clusters, such as conversations."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
POWER = 0.8
_ENOUGH_CLUSTERS = 5
_LEAST_FREEDOM = 2


@dataclass(frozen=True, slots=True)
class Interval:
    mean: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class PairedTest:
    """`difference` is the mean of a − b, and `p` is two-sided."""

    difference: float
    interval: Interval
    p: float


def interval(values: Sequence[float], clusters: Sequence[Hashable]) -> Interval:
    """A 95% interval. With one cluster the values count as independent, so it speaks for that one only."""
    mean = fmean(values)
    error, freedom = _standard_error(values, clusters)
    t = _critical_t(ALPHA, freedom)
    if not all(0 <= value <= 1 for value in values):
        return Interval(mean, mean - t * error, mean + t * error)
    # Wilson's interval at the effective sample size: it stays in [0, 1] and doubts a perfect score.
    size = mean * (1 - mean) / error**2 if error and 0 < mean < 1 else len(values)
    pull = t * t / size
    centre = (mean + pull / 2) / (1 + pull)
    half = math.sqrt(pull * mean * (1 - mean) + pull * pull / 4) / (1 + pull)
    return Interval(mean, max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def too_few_clusters(clusters: Sequence[Hashable]) -> bool:
    """Whether the clusters are so few, or so unequal, that a test across them could find next to nothing."""
    sizes = np.array(list(Counter(clusters).values()))
    return len(sizes) < _ENOUGH_CLUSTERS or _freedom(sizes) < _LEAST_FREEDOM


def paired_test(a: Sequence[float], b: Sequence[float], clusters: Sequence[Hashable]) -> PairedTest:
    """With too few clusters the pairs count as independent, so the test speaks for these clusters only.

    How hard a cluster is cancels within each pair. For scores from 0 to 1 the interval stays within ±1.
    """
    differences = _differences(a, b)
    mean = fmean(differences)
    error, freedom = _paired_error(differences, clusters)
    # Equal differences show no spread; take the spread they would have if their signs were chance.
    tested_error = error or abs(mean) / math.sqrt(len(differences))
    t = _critical_t(ALPHA, freedom)
    low, high = mean - t * tested_error, mean + t * tested_error
    if all(0 <= value <= 1 for value in (*a, *b)):
        # Student's interval is too short when few pairs differ, or nearly all do. It is never stretched
        # across 0, so it agrees with p.
        spread = float(np.var(differences))
        pull = t * t * (error**2 / spread if error and spread else 1 / len(differences))
        low = max(-1.0, min(low, _score_limit(mean, spread, pull, 0 if low > 0 else -1)))
        high = min(1.0, max(high, _score_limit(mean, spread, pull, 0 if high < 0 else 1)))
    p = _two_sided_p(mean / tested_error, freedom) if tested_error else 1.0
    return PairedTest(mean, Interval(mean, low, high), p)


def detectable_drop(
    a: Sequence[float], b: Sequence[float], clusters: Sequence[Hashable], alpha: float = ALPHA
) -> float:
    """About the smallest fall in a 0-to-1 score that `paired_test` finds four times in five."""
    error, freedom = _paired_error(_differences(a, b), clusters)
    reach = _critical_t(alpha, freedom) + _critical_t(2 * (1 - POWER), freedom)
    # Identical runs show no noise, but losing a share d of the questions brings a variance of d(1 − d).
    return min(1.0, max(reach * error, reach**2 / (len(a) + reach**2)))


def holm(ps: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding among them stays at the level used."""
    adjusted, highest = [1.0] * len(ps), 0.0
    for rank, position in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        highest = max(highest, min(1.0, (len(ps) - rank) * ps[position]))
        adjusted[position] = highest
    return adjusted


def separation(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The area under the ROC curve: how often a positive outscores a negative, ties counting half."""
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def _differences(a: Sequence[float], b: Sequence[float]) -> list[float]:
    return [first - second for first, second in zip(a, b, strict=True)]


def _score_limit(mean: float, spread: float, pull: float, end: float) -> float:
    """How far the true mean may lie towards `end`, if values that the sample missed lie there.

    `pull` is t² ÷ the effective sample size. For values of 0 and 1 this is Wilson's limit.
    """
    if not (room := (end - mean) ** 2):
        return end
    # The share w at the end solves w² room = pull (1 − w)(spread + w room).
    square, linear = room * (1 + pull), pull * (room - spread)
    share = (linear + math.sqrt(linear**2 + 4 * square * pull * spread)) / (2 * square)
    return mean + share * (end - mean)


def _paired_error(differences: Sequence[float], clusters: Sequence[Hashable]) -> tuple[float, float]:
    return _standard_error(differences, [0] * len(clusters) if too_few_clusters(clusters) else clusters)


def _standard_error(values: Sequence[float], clusters: Sequence[Hashable]) -> tuple[float, float]:
    """The leave-one-cluster-out jackknife, and Bell and McCaffrey's degrees of freedom for unequal clusters.

    Few clusters can agree by luck, so the error is never taken below that of independent values.
    """
    numbers: dict[Hashable, int] = {}
    groups = [numbers.setdefault(cluster, len(numbers)) for cluster, _ in zip(clusters, values, strict=True)]
    n, count = len(values), len(numbers)
    residuals = np.asarray(values, dtype=float) - fmean(values)
    freedom = max(n - 1, 1)
    if min(values) == max(values):
        residuals[:] = 0  # rounding in the mean is not spread
    variance = float(residuals @ residuals) / (n * freedom)
    if count == 1:
        return math.sqrt(variance), freedom
    sizes = np.bincount(groups)
    shifts = np.bincount(groups, residuals) / (n - sizes)
    variance = max(variance, float(shifts @ shifts) * (count - 1) / count)
    return math.sqrt(variance), _freedom(sizes)


def _freedom(sizes: NDArray[np.intp]) -> float:
    shares = sizes / sizes.sum()
    overlap = shares**2 / (1 - shares)
    return max(1.0, float(1 / (shares @ shares + overlap.sum() ** 2 - overlap @ overlap)))


@cache
def _quadrature() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.polynomial.legendre.leggauss(200)


def _two_sided_p(t: float, freedom: float) -> float:
    """Student's t, whose density in the angle atan(t ÷ √freedom) is a power of the cosine. Spares SciPy."""
    nodes, weights = _quadrature()

    def area_from(angle: float) -> float:
        half = (math.pi / 2 - angle) / 2
        return half * float(weights @ np.cos(angle + half * (nodes + 1)) ** (freedom - 1))

    return min(1.0, area_from(math.atan(abs(t) / math.sqrt(freedom))) / area_from(0))


@lru_cache(maxsize=1024)
def _critical_t(p: float, freedom: float) -> float:
    low, high = 0.0, 1e6
    while high - low > 1e-8:
        middle = (low + high) / 2
        low, high = (middle, high) if _two_sided_p(middle, freedom) > p else (low, middle)
    return high
