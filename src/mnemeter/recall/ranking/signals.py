"""The named signals of each candidate. `catalogue` says what each means.

Cheap signals are computed for every candidate and choose a shortlist; the rest, for that alone.
None depends on the size of the bucket, so weights fitted on small haystacks hold in large ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.recall.index.keywords import Array, saturated
from mnemeter.recall.index.nearest import best, settled
from mnemeter.recall.ranking import candidates
from mnemeter.recall.ranking.catalogue import FIRST_PASS, Needs, require_known
from mnemeter.recall.ranking.date_signals import date_mentions, date_signals
from mnemeter.recall.ranking.pool import Pool, Signals, relative
from mnemeter.recall.ranking.probe import Probe
from mnemeter.recall.ranking.token_signals import FetchTokens, token_signals
from mnemeter.store.segments import ROLES
from mnemeter.text.english import Trait

_TOKEN_PASSAGES = 2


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
        meaning, closeness = _meaning_signals(probe, pool, probe.vectors)
        signals |= meaning
        passage_fit = passage_fit + (0.01 if probe.question.by_keywords else 1) * closeness
    rough = sum(weight * signals[name] for name, weight in FIRST_PASS.items() if name in signals)
    assert isinstance(rough, np.ndarray)
    if probe.question.by_keywords:
        rough = rough + 10 * signals["keywords"]
    promise = rough + _substance(probe, pool)
    chosen = np.sort(best(np.arange(pool.size), promise, max(candidates.EFFORT.shortlist, k)))

    short = Pool(probe.index, seqs[chosen])
    signals = {name: values[chosen] for name, values in signals.items()}
    passage_fit = passage_fit[pool.passages.searchsorted(short.passages)]
    ranked = np.lexsort((-passage_fit, short.owners))
    leading = short.passages[ranked[short.starts]]
    signals |= _traits(probe, short, leading)
    if probe.vectors is not None:
        signals |= _likeness(probe, short, leading, rough[chosen])
    kind: Needs = "keywords" if probe.vectors is None or probe.question.by_keywords else "vectors"
    if probe.piece_weights is not None and not probe.question.by_keywords:
        read = ranked[np.arange(len(ranked)) - short.starts[short.owners] < _TOKEN_PASSAGES]
        held = held[:, chosen]
        if by_token := token_signals(probe, short, read, fetch_tokens, held, signals["follows_question"]):
            signals, kind = signals | by_token, "pieces"
    if probe.question.topic is not None:
        signals, kind = signals | _statements(probe, short, probe.question.topic), "tokens"
    if signals["by_assistant"].any():
        signals["place_on_side"] = _place_on_side(promise[chosen], signals["by_assistant"])
    require_known(signals)
    return Shortlist(short.seqs, leading, signals, kind)


def _substance(probe: Probe, pool: Pool) -> Array:
    """Evidence tends to be more than a few words, and to tell what the speaker did and when."""
    passages = probe.index.passages
    first = pool.passages[pool.starts]
    personal, timed = (passages.traits[first] & t.value > 0 for t in (Trait.FIRST_PERSON, Trait.TIME_WORD))
    lift: Array = 0.6 * personal + 0.5 * timed + 0.4 * np.log1p(passages.length[first]).clip(max=4)
    return lift


def _keyword_signals(probe: Probe, pool: Pool) -> tuple[Signals, Array, Array]:
    """With each passage's fit, and which records hold each keyword."""
    rarity = probe.keywords.rarity / max(float(probe.keywords.rarity.sum()), 1e-6)
    in_passages = probe.keywords.counts(pool.passages)
    by_passage = rarity @ saturated(
        in_passages, probe.index.passages.length[pool.passages] / probe.typical_length
    )
    by_passage = relative(by_passage)
    own = pool.per_record(by_passage)
    counts = pool.per_record(in_passages, np.add)
    weights = saturated(counts, probe.index.records.length[pool.seqs] / probe.typical_length)
    before, after = pool.before(weights), pool.after(weights)
    pair = np.maximum(weights, before)
    window = np.maximum(np.maximum(pair, after), 0.7 * np.maximum(pool.before(before), pool.after(after)))
    signals = {
        "keywords": own,
        "keywords_record": relative(rarity @ weights),
        "keywords_share": rarity @ (counts > 0),
        "keywords_pair": relative(rarity @ pair),
        "keywords_window": relative(rarity @ window),
        "keywords_window_share": rarity @ (window > 0),
        "keywords_before": pool.before(own),
        "keywords_after": pool.after(own),
        "keywords_session": relative(rarity @ saturated(pool.per_session(weights, np.add))),
        "keywords_introduced": rarity @ ((counts > 0) & (before + pool.before(before) == 0)),
        "identifier": np.zeros(pool.size),
    }
    if probe.question.identifiers:
        in_passages = probe.identifiers.counts(pool.passages) > 0
        sureness = np.array(list(probe.question.identifiers.values())) / len(probe.question.identifiers)
        signals["identifier"] = sureness @ pool.per_record(in_passages)
        by_passage = by_passage + sureness @ in_passages
    return signals, by_passage, counts > 0


def _meaning_signals(probe: Probe, pool: Pool, vectors: Array) -> tuple[Signals, Array]:
    stored = probe.index.passages.vector
    both = cosines(vectors, stored.take(np.concatenate([pool.passages, probe.sample]), axis=0))
    by_passage, typical = both[:, : len(pool.passages)], both[:, len(pool.passages) :]
    # 1 for the best and 0 for a typical passage, whatever range this embedder's cosines have.
    top = by_passage.max(axis=1, keepdims=True)
    reach = np.maximum(top - typical.mean(axis=1, keepdims=True), 0.1)
    scaled = np.maximum(1 + (by_passage - top) / reach, -0.5)
    plain, focused = pool.per_record(scaled)
    meaning = (plain + focused) / 2
    before, after = pool.before(meaning), pool.after(meaning)
    return {
        "cosine": pool.per_record(by_passage[0]),
        "meaning": meaning,
        "meaning_focus": focused - plain,
        "meaning_before": before,
        "meaning_after": after,
        "meaning_two_before": pool.before(before),
        "meaning_two_after": pool.after(after),
        "meaning_session": pool.per_session(meaning),
    }, scaled.mean(axis=0)


def _who_and_when(probe: Probe, pool: Pool) -> Signals:
    records, passages = probe.index.records, probe.index.passages
    role, speaker = records.role[pool.seqs], records.speaker[pool.seqs]
    signals = {"by_assistant": role >= ROLES["assistant"], "saved_note": role == ROLES[None]}
    cues = probe.question.cues
    if (cues["opens_asking"] or cues["asks_own_history"]) and not cues["asks_about_assistant"]:
        signals["assistant_unasked"] = signals["by_assistant"]
    signals["by_user"] = (role == ROLES["user"]) & (speaker == 0)
    last_traits = passages.traits[records.first_passage[pool.seqs] + records.passages[pool.seqs] - 1]
    signals["follows_question"] = pool.before(last_traits & Trait.ASKS.value > 0)
    signals["same_speaker_before"] = (speaker > 0) & (pool.before(speaker) == speaker)
    if probe.speakers:
        mentioned = pool.per_record(probe.names.counts(pool.passages).sum(axis=0) > 0)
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
    traits = passages.traits[leading]
    signals: Signals = {f"has_{(trait.name or '').lower()}": traits & trait.value > 0 for trait in Trait}
    signals["has_date"] = passages.first_day[leading] <= passages.last_day[leading]
    signals["length"] = np.log1p(passages.length[leading]) - np.log1p(probe.typical_length)
    is_message = records.role[pool.seqs] != ROLES[None]
    signals["opens_session"] = is_message / (1 + (pool.seqs - records.session[pool.seqs]) / 2)
    at = records.at[pool.seqs]
    ordered = np.sort(at)
    # Only for questions about the present: data sets happen to favour old evidence, and users do not.
    recency = (ordered.searchsorted(at) + ordered.searchsorted(at, "right")) / (2 * pool.size) - 0.5
    cues = probe.question.cues
    signals["answers_when"] = cues["asks_when"] * (signals["has_time_word"] | signals["has_date"])
    signals["answers_amount"] = cues["asks_amount"] * signals["has_number"]
    signals["answers_name"] = cues["asks_name"] * signals["has_name"]
    signals["answers_latest"] = cues["asks_latest"] * recency
    signals["assistant_asked_for"] = cues["asks_about_assistant"] * (
        records.role[pool.seqs] >= ROLES["assistant"]
    )
    signals["query_length"] = np.full(pool.size, np.log(min(max(len(probe.question.keywords), 2), 40) / 6))
    signals["store_size"] = np.full(pool.size, np.log10(min(max(probe.total, 5), 5000) / 100))
    return signals | {name: np.ones(pool.size) for name, present in cues.items() if present}


def _place_on_side(promise: Array, by_assistant: Array) -> Array:
    """Lets the best of each side in. Which side holds the evidence differs from store to store."""
    order = np.argsort(-settled(promise), kind="stable")
    answers = by_assistant[order]
    places = np.empty(len(order), np.float32)
    places[order] = np.where(answers, answers.cumsum(), (~answers).cumsum())
    return np.log(places)


def _statements(probe: Probe, pool: Pool, topic: Array) -> Signals:
    table = probe.index.statements
    rows = table.of(pool.seqs)
    found = np.zeros((3, pool.size), np.float32)
    if len(rows):
        owners = pool.seqs.searchsorted(table.record[rows])
        found[0, owners] = 1
        np.maximum.at(found[1], owners, table.importance[rows] / np.float32(255))
        np.maximum.at(found[2], owners, cosines(topic, table.topic.take(rows, axis=0))[0])
    return dict(zip(("stated", "lasting", "topic"), found, strict=True))


def _likeness(probe: Probe, pool: Pool, leading: Array, rough: Array) -> Signals:
    """A second pass: how each candidate compares with the first pass's best, and with the bucket at large."""
    stored = probe.index.passages.vector
    vectors = stored.take(leading, axis=0)
    top = np.argsort(-rough, kind="stable")[:8]
    alike = cosines(vectors[top], vectors)
    typical = cosines(stored.take(probe.sample[:: -(-len(probe.sample) // 16)], axis=0), vectors).mean(axis=0)
    alike = (alike - typical) / np.maximum(1 - typical, 0.05)
    alike[np.arange(len(top)), top] = 0
    at = probe.index.records.at[pool.seqs]
    weights = np.exp(rough[top] - rough[top[0]])
    return {
        "like_best": weights @ alike / weights.sum(),
        "like_earlier": (alike * (at[top, None] < at)).max(axis=0),
        "like_later": (alike * (at[top, None] > at)).max(axis=0),
        "commonplace": (typical - typical.mean()) / max(1 - float(typical.mean()), 0.05),
    }
