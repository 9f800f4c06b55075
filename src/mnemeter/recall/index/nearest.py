"""Vector search: a scan of sign bits proposes, and the stored bytes decide."""

from __future__ import annotations

from typing import Any

import numpy as np
import simsimd

from mnemeter.recall.index.keywords import Array

_SAMPLE = 4096


def bit_distances(queries: Array, signs: Array) -> Array:
    whole: Any = "uint16"  # SimSIMD's stubs leave out the integer types that it accepts
    distances = simsimd.cdist(queries, signs, "hamming", dtype="bin8", out_dtype=whole)
    return np.asarray(distances).reshape(len(queries), len(signs))


def closest(distances: Array, allowed: Array | None, count: int) -> Array:
    """About `count` of the allowed rows with the least distance, or all if there are few."""
    if allowed is not None:
        rows = np.flatnonzero(allowed)
        return rows[closest(distances[rows], None, count)]
    if len(distances) <= 2 * count:
        return np.arange(len(distances))
    # A threshold from a sample costs far less than partitioning the whole array.
    stride = max(1, min(len(distances) // _SAMPLE, count // 16))
    sample = distances[::stride]
    place = min(count // stride, len(sample) - 1)
    rows = np.flatnonzero(distances <= np.partition(sample, place)[place])
    if count // 2 <= len(rows) <= 2 * count:
        return rows
    return np.sort(np.argpartition(distances, count)[:count])


def run_starts(values: Array) -> Array:
    """Where each run of equal values starts."""
    opens = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=opens[1:])
    return opens.nonzero()[0]


def settled(scores: Array) -> Array:
    """Without the last bits, in which matrix products of equal rows can differ, so that ties stay ties."""
    rounded: Array = scores.round(3)
    return rounded


def best(rows: Array, scores: Array, count: int) -> Array:
    """The `count` rows with the highest scores, in no order. Of equal ones, the latest written."""
    if len(rows) <= count:
        return rows
    scores = settled(scores)
    least = np.partition(scores, -count)[-count]
    above, level = rows[scores > least], rows[scores == least]
    return np.concatenate([above, level[len(level) - (count - len(above)) :]])
