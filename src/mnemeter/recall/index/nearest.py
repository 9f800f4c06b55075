"""Picking the best of many rows."""

from __future__ import annotations

import numpy as np

from mnemeter.standing.networks import Array


def run_starts(values: Array) -> Array:
    """Where each run of equal values starts."""
    opens = np.empty(len(values), np.bool_)
    opens[:1] = True
    np.not_equal(values[1:], values[:-1], out=opens[1:])
    return opens.nonzero()[0]


def settled(scores: Array) -> Array:
    """Without the last bits, in which matrix products of equal rows can differ, so that ties stay ties."""
    rounded: Array = np.rint(scores * 1000) / 1000
    return rounded


def best(rows: Array, scores: Array, count: int) -> Array:
    """The `count` rows with the highest scores, in their order. Of equal ones, the latest written."""
    if len(rows) <= count:
        return rows
    scores = settled(scores)
    (parted := scores.copy()).partition(-count)
    if len(reaching := (scores >= parted[-count]).nonzero()[0]) > count:
        reaching = np.sort(reaching[scores[reaching].argsort(kind="stable")[-count:]])
    chosen: Array = rows[reaching]
    return chosen
