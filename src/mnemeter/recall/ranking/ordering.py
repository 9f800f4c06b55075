"""A shortlist in order, with scores and the reasons for them."""

from __future__ import annotations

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
        fixed["keywords_first"] = _KEYWORDS_FIRST_LIFT * signals["keywords"] + 0.5 * signals["meaning"]
    elif "meaning" in signals:
        # Or a short note that has every word could lose to a long text for its length alone.
        whole = (signals["keywords_share"] > 0.99) * np.maximum(signals["meaning"], 0)
        fixed["whole_match"] = _WHOLE_MATCH_LIFT * whole * np.clip(-signals["length"] - _SHORT, 0, 1.5)
    if (feedback := probe.index.feedback(shortlist.seqs)).any():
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
        lifts = model.lifts(table[order], table.mean(axis=0), signals["saved_note"][order])
        lifts |= {name: lift[order] for name, lift in fixed.items()}
        names = [*(LIFT + group for group in lifts), *signals]
        shown = np.array(list(signals.values()), np.float64)[:, order]
        values = np.concatenate([np.array(list(lifts.values())), shown]).T.round(4)
    return [
        Ranked(seq, passage, score, {name: value for name, value in zip(names, row, strict=True) if value})
        for seq, passage, score, row in zip(
            shortlist.seqs[order].tolist(),
            shortlist.passages[order].tolist(),
            scores[order].tolist(),
            values.tolist(),
            strict=True,
        )
    ]
