"""A shortlist in order, with scores and the reasons for them."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np

from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import settled
from mnemeter.recall.ranking.probe import Probe
from mnemeter.recall.ranking.ranker import IDENTIFIER_LIFT, Model, signal_table
from mnemeter.recall.ranking.signals import Shortlist

LIFT = "lift_"
"""Prefix of the entries in `Hit.signals` that say what each group of signals contributed."""
_KEYWORDS_FIRST_LIFT = 8.0
_WHOLE_MATCH_LIFT, _SHORT = 2.0, 0.7
_SOLE_MATCH_LIFT = 2.5
"""Shared among the records that match, since a match tells the more, the fewer have it."""
_NO_WORD_SHARED = 0.25  # set: too few of the fitted queries share no word with any record
FEEDBACK_LIFT = 2.5
"""The most that feedback moves a logit either way: enough to settle a close call, not to beat an answer."""
_FEEDBACK_STEEPNESS = 4.0  # one reinforcement gives two thirds of the lift, and each further one less


class Ranked(NamedTuple):
    seq: int
    passage: int
    score: float
    signals: dict[str, float]


def set_lifts(probe: Probe, shortlist: Shortlist) -> dict[str, Array]:
    """The parts of each logit that are set rather than fitted."""
    signals = shortlist.signals
    fixed = {"identifier": IDENTIFIER_LIFT * signals["identifier"]}
    if probe.question.by_keywords:
        # Keywords decide. Vectors that carry no meaning only break ties.
        fixed["keywords_first"] = _KEYWORDS_FIRST_LIFT * signals["keywords"] + 0.5 * signals.get("meaning", 0)
    elif "meaning" in signals and np.count_nonzero(whole := signals["keywords_share"] > 0.99):
        # Or a short note that has every word could lose to a long text for its length alone.
        brevity = np.clip(-signals["length"] - _SHORT, 0, 1.5)
        fixed["whole_match"] = _WHOLE_MATCH_LIFT * whole * np.maximum(signals["meaning"], 0) * brevity
        if len(probe.question.terms) == len(probe.question.keywords):  # bare words, such as a tag
            fixed["whole_match"] += _SOLE_MATCH_LIFT * whole / np.count_nonzero(whole)
    if probe.periods and np.count_nonzero(named := signals["date_mentioned"] > 0.99):
        fixed["date"] = _SOLE_MATCH_LIFT * named / np.count_nonzero(named | (signals["date"] > 0))
    if np.count_nonzero(probe.index.records.feedback[shortlist.seqs]):
        feedback = probe.index.feedback(shortlist.seqs)
        fixed["feedback"] = FEEDBACK_LIFT * np.tanh(_FEEDBACK_STEEPNESS * feedback)
    return fixed


def rank(
    probe: Probe, shortlist: Shortlist, model: Model, k: int, weight: float, *, explain: bool
) -> list[Ranked]:
    signals, fixed = shortlist.signals, set_lifts(probe, shortlist)
    table = signal_table(signals, model.signals, len(shortlist.seqs))
    logits = settled(model.logits(table) + sum(fixed.values()))
    if probe.question.by_keywords and not (signals["keywords"].any() or "date" in signals):
        weight *= _NO_WORD_SHARED
    scores = weight * model.scores(logits, signals)
    order = np.lexsort((-shortlist.seqs, -logits))[:k]

    names, values = ["identifier"], signals["identifier"][order, None]
    if explain:
        rows, typical = table[order], np.add.reduce(table) / len(table)
        lifts = model.lifts(rows, typical, signals["saved_note"][order] > 0)
        lifts |= {name: lifts.get(name, 0) + lift[order] for name, lift in fixed.items()}
        others = signals.keys() - model.signals
        names = [*(LIFT + group for group in lifts), *model.signals, *sorted(others)]
        parts = [*lifts.values()], rows.T, [signals[name][order] for name in sorted(others)]
        values = np.concatenate(parts, dtype=np.float64).T.round(4)
    return [
        Ranked(seq, passage, score, dict(compress(zip(names, row, strict=True), row)))
        for seq, passage, score, row in zip(
            shortlist.seqs[order].tolist(),
            shortlist.passages[order].tolist(),
            scores[order].tolist(),
            values.tolist(),
            strict=True,
        )
    ]
