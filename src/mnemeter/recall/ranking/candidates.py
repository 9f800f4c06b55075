"""Which records are worth scoring: the best by keywords, vectors and dates, and their neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import best, closest, run_starts
from mnemeter.recall.ranking.date_signals import passages_near
from mnemeter.recall.ranking.probe import Probe


@dataclass(frozen=True, slots=True)
class Effort:
    scanned: int
    """Passages that the scan of sign bits passes on."""
    seeds: int
    """Passages from each source."""
    shortlist: int
    """Records that get every signal and are ranked."""


EFFORT = Effort(scanned=1000, seeds=80, shortlist=96)
EXHAUSTIVE = Effort(scanned=10**9, seeds=10**9, shortlist=2000)
"""What the shortcuts are measured against."""

_NEIGHBOURS = 2
_IDENTIFIER_SOURCES = 8


def gather(probe: Probe, k: int) -> Array:
    """The `seq` of each candidate, in order."""
    passages = probe.index.passages
    matched, keyword_scores = probe.keywords.scores(passages.length, probe.typical_length)
    near = passages_near(probe.index, probe.periods, probe.question.utc_offset) if probe.periods else None
    if near is not None and probe.allowed is not None:
        near &= probe.allowed

    sources = [(matched, keyword_scores[matched])]
    sources += _by_identifier(probe, keyword_scores, k)
    if near is not None:
        dated = np.flatnonzero(near)
        sources.append((dated, keyword_scores[dated]))
    if probe.vectors is not None:
        sources += _by_meaning(probe, probe.vectors, [probe.allowed] + ([] if near is None else [near]), k)
    elif probe.speakers:
        spoken = np.flatnonzero((probe.seen & spoken_by(probe, slice(None))).take(passages.record))
        sources.append((spoken, keyword_scores[spoken]))
    seeds = np.concatenate([_best_records(probe, rows, scores, k) for rows, scores in sources])
    return _with_neighbours(probe, seeds)


def _by_identifier(probe: Probe, keyword_scores: Array, k: int) -> list[tuple[Array, Array]]:
    """A source for each identifier, rarest first. A pasted log has hundreds: the rest share one."""
    wanted = max(EFFORT.seeds, k)
    room = _IDENTIFIER_SOURCES * wanted
    sources: list[tuple[Array, Array]] = []
    for rows in sorted((rows for rows, _ in probe.identifiers.postings if len(rows)), key=len):
        room -= min(len(rows), wanted)
        if room < 0:
            matched, scores = probe.identifiers.scores(probe.index.passages.length, probe.typical_length)
            return [*sources, (matched, scores[matched])]
        sources.append((rows, keyword_scores[rows]))
    return sources


def _by_meaning(probe: Probe, vectors: Array, masks: list[Array | None], k: int) -> list[tuple[Array, Array]]:
    passages = probe.index.passages
    distances = probe.index.signs.distances(vectors.sum(axis=0, dtype=np.int16))
    found = []
    for mask in masks:
        count = max(EFFORT.scanned, 4 * k)
        rows = closest(distances, mask, count)
        # Long records can fill the window by themselves, and k records are owed.
        while len(rows) >= count // 2 and count < passages.size and _too_few(passages.record[rows], k):
            count *= 4
            rows = closest(distances, mask, count)
        if len(rows):
            found.append((rows, cosines(vectors, passages.vector.take(rows, axis=0)).sum(axis=0)))
    return found


def _too_few(owners: Array, k: int) -> bool:
    return int(np.count_nonzero(owners[1:] != owners[:-1])) + 1 < k


def _best_records(probe: Probe, rows: Array, scores: Array, k: int) -> Array:
    """The records of the best passages, favouring a speaker whom the question names."""
    if not len(rows):
        return rows
    owners = probe.index.passages.record
    wanted = max(EFFORT.seeds, k)
    if len(rows) > 16 * wanted:
        narrowed = np.sort(best(np.arange(len(rows)), scores, 16 * wanted))
        if not _too_few(owners[rows[narrowed]], wanted):
            rows, scores = rows[narrowed], scores[narrowed]
    seqs = owners[rows]
    starts = run_starts(seqs)
    seqs, scores = seqs[starts], np.maximum.reduceat(scores, starts)
    if probe.speakers:
        scores = scores + 0.15 * abs(scores.max()) * spoken_by(probe, seqs)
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
            reached = reached[(reached >= 0) & probe.seen[reached]]
            found.append(reached)
    ordered = np.sort(np.concatenate(found)).astype(np.int64)
    distinct: Array = ordered[run_starts(ordered)]
    return distinct
