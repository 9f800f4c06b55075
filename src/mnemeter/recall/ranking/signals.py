"""The named signals of each candidate. `catalogue` says what each means.

Cheap signals are computed for every candidate and choose a shortlist; the rest, for that alone.
None depends on the size of the bucket, so weights fitted on small haystacks hold in large ones.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mnemeter.embedding.quantising import cosines, quantised
from mnemeter.recall.index.keywords import Array, saturated
from mnemeter.recall.index.nearest import best, settled
from mnemeter.recall.ranking import candidates
from mnemeter.recall.ranking.catalogue import FIRST_PASS, FROM_STATEMENTS, Needs, require_known
from mnemeter.recall.ranking.date_signals import date_mentions, date_signals
from mnemeter.recall.ranking.pool import Pool, Signals, relative
from mnemeter.recall.ranking.probe import Probe
from mnemeter.recall.ranking.token_signals import FetchTokens, token_signals
from mnemeter.standing.networks import KINDS
from mnemeter.store.segments import ROLES
from mnemeter.text.english import Trait

_TOKEN_PASSAGES = 2
_LEADERS = 16
_INSTRUCTION = KINDS.index("instruction")
_TRAIT_NAMES = [f"has_{(trait.name or '').lower()}" for trait in Trait]
_TRAIT_BITS = np.array([[trait.value] for trait in Trait], np.uint32)
_ALL_TRAITS = np.arange(1 << len(Trait))
_TELLING = (
    0.6 * (_ALL_TRAITS & Trait.FIRST_PERSON.value > 0) + 0.5 * (_ALL_TRAITS & Trait.TIME_WORD.value > 0)
).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Shortlist:
    seqs: Array
    passages: Array
    """The best passage of each."""
    signals: Signals
    kind: Needs
    """The set of weights that suits these signals."""


def shortlist(probe: Probe, seqs: Array, k: int, fetch_tokens: FetchTokens) -> Shortlist:
    pool = Pool(probe.index, seqs)
    signals, passage_fit, held = _keyword_signals(probe, pool)
    signals |= _who_and_when(probe, pool)
    if probe.vectors is not None:
        meaning, closeness = _meaning_signals(probe, pool)
        signals |= meaning
        passage_fit = passage_fit + (0.01 if probe.question.by_keywords else 1) * closeness
    table = np.array(list(signals.values()), np.float32)
    rough = np.array([FIRST_PASS.get(name, 0) for name in signals], np.float32).dot(table)
    if probe.question.by_keywords:
        rough += 10 * signals["keywords"]
    promise = rough + _substance(probe, pool)
    chosen = best(np.arange(pool.size), promise, max(candidates.EFFORT.shortlist, k))

    short = Pool(probe.index, seqs[chosen])
    signals = dict(zip(signals, table.take(chosen, axis=1), strict=True))
    ranked = np.arange(len(short.passages))
    if len(ranked) > short.size:
        ranked = np.lexsort((-passage_fit[pool.passages.searchsorted(short.passages)], short.owners))
    leading = short.passages[ranked[short.starts]]
    signals |= _traits(probe, short, leading)
    if probe.vectors is not None:
        signals |= _likeness(probe, leading, rough[chosen])
    kind: Needs = "keywords" if probe.vectors is None or probe.question.by_keywords else "vectors"
    if probe.piece_weights is not None and not probe.question.by_keywords:
        read = ranked[np.arange(len(ranked)) - short.starts[short.owners] < _TOKEN_PASSAGES]
        held = held.take(chosen, axis=1)
        if by_token := token_signals(probe, short, read, fetch_tokens, held, signals):
            signals, kind = signals | by_token, "pieces"
    if probe.question.topic is not None:
        signals, kind = signals | _statements(probe, short, probe.question.topic), "tokens"
    if np.count_nonzero(signals["by_assistant"]):
        signals["place_on_side"] = _place_on_side(promise[chosen], signals["by_assistant"] > 0)
    require_known(signals)
    return Shortlist(short.seqs, leading, signals, kind)


def _substance(probe: Probe, pool: Pool) -> Array:
    """Evidence tends to be more than a few words, and to tell what the speaker did and when."""
    passages, first = probe.index.passages, pool.passages[pool.starts]
    lift: Array = _TELLING.take(passages.traits[first], mode="wrap")
    lift += 0.4 * np.minimum(np.log1p(passages.length[first]), 4)
    return lift


def _keyword_signals(probe: Probe, pool: Pool) -> tuple[Signals, Array, Array]:
    """With each passage's fit, and which records hold each keyword."""
    rarity = probe.keywords.rarity / max(sum(probe.keywords.rarity.tolist()), 1e-6)
    counts = probe.keywords.counts(pool.passages)
    weights = saturated(counts, probe.index.passages.length[pool.passages] / probe.typical.length)
    by_passage = own = by_record = relative(rarity.dot(weights))
    if len(pool.passages) > pool.size:
        own, counts = pool.per_record(by_passage), pool.per_record(counts, np.add)
        weights = saturated(counts, probe.index.records.length[pool.seqs] / probe.typical.length)
        by_record = relative(rarity.dot(weights))
    held = counts > 0
    pair, near = pool.widened(held)
    signals = {
        "keywords": own,
        "keywords_record": by_record,
        "keywords_share": rarity.dot(held),
        "keywords_pair": rarity.dot(pair),
        "keywords_window": rarity.dot(pool.widened(near)[1]),
        "identifier": np.zeros(pool.size, np.float32),
    }
    if probe.question.identifiers:
        in_passages = probe.identifiers.counts(pool.passages) > 0
        sureness = np.array(list(probe.question.identifiers.values())) / len(probe.question.identifiers)
        signals["identifier"] = sureness @ pool.per_record(in_passages)
        by_passage = by_passage + sureness @ in_passages
    return signals, by_passage, held


def _meaning_signals(probe: Probe, pool: Pool) -> tuple[Signals, Array]:
    assert probe.vectors is not None and probe.directions is not None
    by_passage = cosines(probe.vectors, probe.index.passages.vector.take(pool.passages, axis=0))
    # 1 for the best and 0 for a typical passage, whatever range this embedder's cosines have.
    top = np.maximum.reduce(by_passage, axis=1)
    reach = np.maximum(top - probe.directions.dot(probe.typical.vector), 0.1)
    scaled = np.maximum(1 + (by_passage - top[:, None]) / reach[:, None], -0.5)
    plain, focused = pool.per_record(scaled)
    meaning = (plain + focused) / 2
    before, after = pool.around(meaning)
    return {
        "cosine": pool.per_record(by_passage[0]),
        "meaning": meaning,
        "meaning_focus": focused - plain,
        "meaning_before": before,
        "meaning_after": after,
        "meaning_session": pool.per_session(meaning),
    }, (scaled[0] + scaled[1]) / 2


def _who_and_when(probe: Probe, pool: Pool) -> Signals:
    records, passages = probe.index.records, probe.index.passages
    role, speaker = records.role[pool.seqs], records.speaker[pool.seqs]
    signals = {"by_assistant": role >= ROLES["assistant"], "saved_note": role == ROLES[None]}
    cues = probe.question.cues
    if (cues["opens_asking"] or cues["asks_own_history"]) and not cues["asks_about_assistant"]:
        signals["assistant_unasked"] = signals["by_assistant"]
    signals["by_user"] = (role == ROLES["user"]) & (speaker == 0)
    last_traits = passages.traits[pool.passages[pool.starts + records.passages[pool.seqs] - 1]]
    signals["follows_question"] = pool.around(last_traits & Trait.ASKS.value > 0)[0]
    signals["same_speaker_before"] = (speaker > 0) & (pool.around(speaker)[0] == speaker)
    if probe.speakers:
        mentioned = pool.per_record(np.logical_or.reduce(probe.names.counts(pool.passages)))
        # A note has no speaker, so naming the person is the nearest that it can come.
        named = candidates.spoken_by(probe, pool.seqs) | (mentioned & (speaker == 0))
        signals |= {"speaker": named, "other_speaker": ~named, "speaker_mentioned": mentioned}
        signals["speaker_named_first"] = speaker == probe.speakers[0]
    if probe.periods:
        signals |= date_signals(probe.periods, records.at[pool.seqs], probe.question.utc_offset)
        mentions = date_mentions(
            probe.periods, passages.first_day[pool.passages], passages.last_day[pool.passages]
        )
        signals["date_mentioned"] = pool.per_record(mentions)
    return signals


def _traits(probe: Probe, pool: Pool, leading: Array) -> Signals:
    records, passages = probe.index.records, probe.index.passages
    signals: Signals = dict(zip(_TRAIT_NAMES, passages.traits[leading] & _TRAIT_BITS > 0, strict=True))
    signals["has_date"] = passages.first_day[leading] <= passages.last_day[leading]
    signals["length"] = np.log1p(passages.length[leading]) - math.log1p(probe.typical.length)
    role = records.role[pool.seqs]
    signals["opens_session"] = (role != ROLES[None]) * 2 / (2 + pool.seqs - records.session[pool.seqs])
    cues = probe.question.cues
    if cues["asks_when"]:
        signals["answers_when"] = signals["has_time_word"] | signals["has_date"]
    if cues["asks_amount"]:
        signals["answers_amount"] = signals["has_number"]
    if cues["asks_name"]:
        signals["answers_name"] = signals["has_name"]
    if cues["asks_about_assistant"]:
        signals["assistant_asked_for"] = role >= ROLES["assistant"]
    # Only for questions about the present: data sets happen to favour old evidence, and users do not.
    if cues["asks_latest"]:
        ordered = np.sort(at := records.at[pool.seqs])
        places = ordered.searchsorted(at) + ordered.searchsorted(at, "right")
        signals["answers_latest"] = places / (2 * pool.size) - 0.5
    constant = {name: 1.0 for name, present in cues.items() if present}
    constant["query_length"] = math.log(min(max(len(probe.question.keywords), 2), 40) / 6)
    constant["store_size"] = math.log10(min(max(probe.total, 5), 5000) / 100)
    rows = np.array(list(constant.values()), np.float32)[:, None].repeat(pool.size, axis=1)
    return signals | dict(zip(constant, rows, strict=True))


def _place_on_side(promise: Array, by_assistant: Array) -> Array:
    """Lets the best of each side in. Which side holds the evidence differs from store to store."""
    order = (-settled(promise)).argsort(kind="stable")
    answers = by_assistant[order]
    places = np.empty(len(order), np.float32)
    places[order] = np.where(answers, answers.cumsum(), (~answers).cumsum())
    return np.log(places)


def _statements(probe: Probe, pool: Pool, topic: Array) -> Signals:
    table = probe.index.statements
    rows = table.of(pool.seqs)
    found = np.zeros((pool.size, 5), np.float32)
    if len(rows):
        own = np.ones((len(rows), 5), np.float32)
        own[:, 1] = table.importance[rows] / np.float32(255)
        own[:, 2] = cosines(topic, table.topic.take(rows, axis=0))[0]
        own[:, 3] = 2 * own[:, 1] * own[:, 2]
        own[:, 4] = own[:, 1] * (table.kind[rows] == _INSTRUCTION)
        np.maximum.at(found, pool.seqs.searchsorted(table.record[rows]), own)
    # What lasts should shape new work. It does not answer a question about the past.
    looks_back = probe.question.cues["asks_about_past"] or probe.question.cues["asks_own_history"]
    return dict(zip(FROM_STATEMENTS[: 3 if looks_back else 5], found.T, strict=False))


def _likeness(probe: Probe, leading: Array, rough: Array) -> Signals:
    """A second pass: how each candidate compares with the first pass's best, and with all the others."""
    vectors = probe.index.passages.vector.take(leading, axis=0)
    top = (-settled(rough)).argsort(kind="stable")[:_LEADERS]
    centre = np.add.reduce(vectors, dtype=np.float32, keepdims=True)
    both = cosines(np.concatenate([quantised(centre), vectors[top]]), vectors)
    central, alike = both[0], both[1:]
    # As shares of the way from what is usual here to identical, whatever range the embedder's cosines have.
    usual = float(np.add.reduce(central)) / len(central)
    alike = (alike - usual * central) / max(1 - usual * usual, 0.05)
    alike[np.arange(len(top)), top] = 0
    weights = np.exp(rough[top] - rough[top[0]])
    return {
        "like_best": weights.dot(alike) / sum(weights.tolist()),
        "repeats": np.maximum.reduce(alike * (rough[top, None] > rough + 1e-3)),
        "central": (central - usual) / max(1 - usual, 0.05),
    }
