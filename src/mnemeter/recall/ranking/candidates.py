"""Which records are worth scoring: the best by keywords, vectors and dates, and their neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mnemeter.embedding.quantising import cosines, quantised
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import best, run_starts
from mnemeter.recall.index.postings import unpacked
from mnemeter.recall.ranking.date_signals import passages_near
from mnemeter.recall.ranking.probe import Probe


@dataclass(frozen=True, slots=True)
class Effort:
    scanned: int
    """Passages that the scan of sign bits passes on."""
    matched: int
    """Matches of the rarest keywords that are scored."""
    seeds: int
    """Passages from each source."""
    shortlist: int
    """Records that get every signal and are ranked."""


EFFORT = Effort(scanned=1000, matched=16_000, seeds=80, shortlist=96)
EXHAUSTIVE = Effort(scanned=10**9, matched=10**12, seeds=10**9, shortlist=2000)
"""What the shortcuts are measured against."""

_NEIGHBOURS = 2
_IDENTIFIER_SOURCES = 8
_NARROWED = 16

Source = tuple[Array, Array]
"""Passages in order, with their scores."""


def gather(probe: Probe, k: int) -> Array:
    """The `seq` of each candidate, in order."""
    passages, wanted = probe.index.passages, max(EFFORT.seeds, k)
    near = passages_near(probe.index, probe.periods, probe.question.utc_offset) if probe.periods else None
    dated = [] if near is None else [near if probe.allowed is None else near & probe.allowed]
    matched, scores = probe.keywords.matches(probe.typical.length, max(EFFORT.matched, 16 * k))

    def by_keywords(marked: Array) -> Source:
        rows, own = marked.nonzero()[0], np.zeros(passages.size, np.float32)
        own[matched] = scores
        return rows, own[rows]

    sources = [_with_common_words(probe, matched, scores, wanted), *_by_identifier(probe, wanted)]
    sources += map(by_keywords, dated)
    if probe.vectors is not None:
        sources += (_by_meaning(probe, mask, k) for mask in (probe.allowed, *dated))
    elif probe.speakers:
        sources.append(by_keywords((probe.seen & spoken_by(probe, slice(None))).take(passages.record)))
    seeds = np.concatenate([_best_records(probe, rows, scores, wanted) for rows, scores in sources])
    return _with_neighbours(probe, seeds)


def _with_common_words(probe: Probe, rows: Array, scores: Array, wanted: int) -> Source:
    """The best by the rarest keywords, scored again by all."""
    if sum(map(len, probe.keywords.postings)) <= EFFORT.matched:
        return rows, scores
    rows = _narrowed(probe, rows, scores, wanted)[0]
    return rows, probe.keywords.scores(rows, probe.typical.length)


def _by_identifier(probe: Probe, wanted: int) -> list[Source]:
    """A source for each identifier, rarest first. A pasted log has hundreds: the rest share one."""
    room = _IDENTIFIER_SOURCES * wanted
    sources: list[Source] = []
    for keys in sorted(filter(len, probe.identifiers.postings), key=len):
        room -= min(len(keys), wanted)
        if room < 0:
            return [*sources, probe.identifiers.matches(probe.typical.length, EFFORT.matched)]
        rows = unpacked(keys)[0]
        choosing = len(rows) > wanted
        sources.append((rows, probe.keywords.scores(rows, probe.typical.length) if choosing else 0.0 * rows))
    return sources


def _by_meaning(probe: Probe, mask: Array | None, k: int) -> Source:
    """A scan of signs proposes, and the stored bytes decide."""
    assert probe.directions is not None
    passages, direction = probe.index.passages, probe.directions[0] + probe.directions[1]
    count = max(EFFORT.scanned, 4 * k)
    total = probe.total if mask is None or mask is probe.allowed else np.count_nonzero(mask)
    while True:
        if total <= 2 * count:
            rows = np.arange(passages.size) if mask is None else mask.nonzero()[0]
            break
        rows = probe.index.signs.closest(direction * probe.typical.variety, mask, count)
        if not _too_few(passages.record[rows], k):
            break
        count *= 4  # long records can fill the window by themselves, and k records are owed
    return rows, 2 * cosines(quantised(direction[None]), passages.vector.take(rows, axis=0))[0]


def _too_few(owners: Array, k: int) -> bool:
    return int(np.count_nonzero(owners[1:] != owners[:-1])) + 1 < k


def _narrowed(probe: Probe, rows: Array, scores: Array, wanted: int) -> Source:
    """Fewer passages, if they still hold enough records."""
    if len(rows) > _NARROWED * wanted:
        kept = best(np.arange(len(rows)), scores, _NARROWED * wanted)
        if not _too_few(probe.index.passages.record[rows[kept]], wanted):
            return rows[kept], scores[kept]
    return rows, scores


def _best_records(probe: Probe, rows: Array, scores: Array, wanted: int) -> Array:
    """The records of the best passages, favouring a speaker whom the question names."""
    if not len(rows):
        return rows
    rows, scores = _narrowed(probe, rows, scores, wanted)
    seqs = probe.index.passages.record[rows]
    if len(starts := run_starts(seqs)) < len(seqs):
        seqs, scores = seqs[starts], np.maximum.reduceat(scores, starts)
    if probe.speakers:
        scores = scores + 0.15 * abs(scores[scores.argmax()]) * spoken_by(probe, seqs)
    return best(seqs, scores, wanted)


def spoken_by(probe: Probe, seqs: Array | slice) -> Array:
    named = np.zeros(len(probe.index.speakers), np.bool_)
    named[probe.speakers] = True
    return named.take(probe.index.records.speaker[seqs])


def _with_neighbours(probe: Probe, seeds: Array) -> Array:
    found = [seeds]
    for links in (probe.index.records.previous, probe.index.records.next):
        reached = seeds
        for _ in range(_NEIGHBOURS):
            reached = links[reached]
            reached = reached[reached >= 0 if probe.allowed is None else (reached >= 0) & probe.seen[reached]]
            found.append(reached)
    (ordered := np.concatenate(found, dtype=np.int64)).sort()
    distinct: Array = ordered[run_starts(ordered)]
    return distinct
