"""Token-level matching, from the signs of each word piece's vector."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import bit_distances, run_starts
from mnemeter.recall.ranking.pool import Pool, Signals, relative
from mnemeter.recall.ranking.probe import Probe
from mnemeter.store.segments import ROLES

FetchTokens = Callable[[Array], list[bytes]]
_COMPARED = 64
_HELD = np.float32(0.7)


def token_signals(
    probe: Probe, pool: Pool, read: Array, fetch: FetchTokens, held: Array, follows_question: Array
) -> Signals:
    """For each of the question's word pieces, its best match among a record's."""
    asked, weights = probe.question.encoded.token_signs, probe.piece_weights
    assert asked is not None and weights is not None
    width = asked.shape[1]
    blobs = fetch(pool.passages[read])
    if probe.question.topic is None and blobs.count(b"") > len(blobs) / 4:
        return {}  # stored by a release that kept token signs for the default encoder alone
    blobs = [blob or bytes(width) for blob in blobs]
    sizes = np.array([len(blob) // width for blob in blobs])
    owners = pool.owners[read]
    starts = (np.cumsum(sizes) - sizes)[run_starts(owners)]
    counted = np.argsort(-weights, kind="stable")[:_COMPARED]
    counted = counted[weights[counted] >= 0.1 * weights.max()]
    weights = weights[counted] / weights[counted].sum()
    distances = bit_distances(asked[counted], np.frombuffer(b"".join(blobs), np.uint8).reshape(-1, width))
    matches = np.cos(np.minimum.reduceat(distances, starts, axis=1) * np.float32(np.pi / (8 * width))).clip(0)
    # The word itself may be where the pieces do not reach: in a tag, another passage or another spelling.
    keywords = probe.piece_keywords[counted]
    matches = np.maximum(matches, _HELD * (held[keywords] & (keywords >= 0)[:, None]) if len(held) else 0)

    own = weights @ matches
    floor, top = np.sort(own)[[len(own) // 2, -1]].tolist()
    reach = max(top - floor, 0.1)

    def scaled(values: Array) -> Array:
        result: Array = np.maximum(1 + (values - top) / reach, -0.5)
        return result

    before, after = pool.before(matches), pool.after(matches)
    pair = np.maximum(matches, before)
    window = np.maximum(np.maximum(pair, after), np.maximum(pool.before(before), pool.after(after)))
    tokens = scaled(own)
    matched = np.maximum(tokens, 0)
    # The first to bring a thing up says more than those who repeat it.
    earlier = np.maximum.accumulate(matches, axis=1)
    earlier = np.concatenate([matches.mean(axis=1, keepdims=True), earlier[:, :-1]], axis=1)
    earlier = np.maximum(earlier, earlier[:, :1])
    # Long answers match more pieces than short questions can, so each side is also held to its own best.
    answers = probe.index.records.role[pool.seqs] >= ROLES["assistant"]
    for_role = (own - np.where(answers, own[answers].max(initial=0), own[~answers].max(initial=0))) / reach
    # A piece that nearly every candidate matches tells them apart least.
    telling = weights * (matches.max(axis=1) - matches.mean(axis=1) + 0.01)
    return {
        "tokens": tokens,
        "tokens_match": own,
        "tokens_novel": relative(weights @ (matches - earlier).clip(0)),
        "tokens_for_role": for_role,
        "tokens_strong": relative(weights @ (matches * matches * matches)),
        "tokens_telling": relative(telling @ matches),
        "tokens_pair": scaled(weights @ pair),
        "tokens_window": relative(weights @ window),
        "tokens_before": (matched_before := pool.before(matched)),
        "tokens_question_before": matched_before * follows_question,
        "tokens_after": pool.after(matched),
        "tokens_session": pool.per_session(tokens),
        "tokens_session_share": relative(weights @ pool.per_session(matches)),
    }
