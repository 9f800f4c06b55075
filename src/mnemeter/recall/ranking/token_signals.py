"""Token-level matching, from the signs of each word piece's vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import simsimd

from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import run_starts
from mnemeter.recall.ranking.pool import Pool, Signals, relative
from mnemeter.recall.ranking.probe import Probe

FetchTokens = Callable[[Array], list[bytes]]
_COMPARED = 64
_HELD = np.float32(0.7)


def token_signals(
    probe: Probe, pool: Pool, read: Array, fetch: FetchTokens, held: Array, signals: Signals
) -> Signals:
    """For each of the question's word pieces, its best match among a record's."""
    asked, weights = probe.question.encoded.token_signs, probe.piece_weights
    assert asked is not None and weights is not None
    width = asked.shape[1]
    blobs = fetch(pool.passages[read])
    if probe.question.topic is None and blobs.count(b"") > len(blobs) / 4:
        return {}  # stored by a release that kept token signs for the default encoder alone
    blobs = [blob or bytes(width) for blob in blobs]
    sizes = np.fromiter(map(len, blobs), np.int64, len(blobs)) // width
    starts = sizes.cumsum() - sizes
    if len(read) > pool.size:
        starts = starts[run_starts(pool.owners[read])]
    counted = (-weights).argsort(kind="stable")[:_COMPARED]
    counted = counted[weights[counted] >= 0.1 * weights[counted[0]]]
    weights = weights[counted] / sum(weights[counted].tolist())
    distances = _bit_distances(asked[counted], np.frombuffer(b"".join(blobs), np.uint8).reshape(-1, width))
    matches = np.cos(np.minimum.reduceat(distances, starts, axis=1) * np.float32(np.pi / (8 * width)))
    # The word itself may be where the pieces do not reach: in a tag, another passage or another spelling.
    keywords = probe.piece_keywords[counted]
    matches = np.maximum(matches, _HELD * (held[keywords] & (keywords >= 0)[:, None]) if len(held) else 0)

    own = weights.dot(matches)
    ordered = sorted(own.tolist())
    top, reach = ordered[-1], max(ordered[-1] - ordered[len(own) // 2], 0.1)

    def scaled(values: Array) -> Array:
        result: Array = np.maximum(values / reach + (1 - top / reach), -0.5)
        return result

    pair, near = pool.widened(matches)
    tokens = scaled(own)
    before, after = pool.around(np.maximum(tokens, 0))
    # The first to bring a thing up says more than those who repeat it.
    usual = np.add.reduce(matches, axis=1, keepdims=True) / pool.size
    so_far = np.maximum.accumulate(np.concatenate([usual, matches], axis=1), axis=1)
    # A piece that nearly every candidate matches tells them apart least.
    telling = weights * (so_far[:, -1] - usual[:, 0] + 0.01)
    side_top: Array | float = top
    if np.count_nonzero(answers := signals["by_assistant"] > 0):
        # Long answers match more pieces than short questions can, so each side is also held to its own best.
        side_top = np.where(answers, own[answers].max(), own[~answers].max(initial=0))
    return {
        "tokens": tokens,
        "tokens_match": own,
        "tokens_novel": relative(weights.dot(so_far[:, 1:] - so_far[:, :-1])),
        "tokens_for_role": (own - side_top) / reach,
        "tokens_telling": relative(telling.dot(matches)),
        "tokens_pair": scaled(weights.dot(pair)),
        "tokens_window": relative(weights.dot(pool.widened(near)[1])),
        "tokens_before": before,
        "tokens_question_before": before * signals["follows_question"],
        "tokens_after": after,
        "tokens_session": pool.per_session(tokens),
        "tokens_session_share": relative(weights.dot(pool.per_session(matches))),
    }


def _bit_distances(queries: Array, signs: Array) -> Array:
    whole: Any = "uint16"  # SimSIMD's stubs leave out the integer types that it accepts
    distances = simsimd.cdist(queries, signs, "hamming", dtype="bin8", out_dtype=whole)
    return np.asarray(distances).reshape(len(queries), len(signs))
