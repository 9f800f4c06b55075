"""What is true now: which hits are outdated, and putting their replacements first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemeter.embedding.quantising import cosines
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.nearest import run_starts
from mnemeter.recall.ranking.ordering import Ranked
from mnemeter.recall.request import Request
from mnemeter.recall.scene import Scene
from mnemeter.standing.change import LIKELY, SURE, Changes, Link
from mnemeter.store.segments import ROLES

_STALE = 0.25
"""What is left of an outdated hit's score."""
_MOST_STEPS = 12
_ASKED_ABOUT = 0.2
_AS_CLOSE = 0.1
_DOUBTS_AMONG = 3
_PROBABLE = 0.58
"""The chance from which a later statement goes first wherever the earlier ranks."""
_TOO_FAR = 0.3
_WORTH_A_DOUBT = 0.3
"""How close to the request a later statement must be, to go first on a doubt alone."""
_ANSWERS, _TO_THE_POINT = 0.4, 0.75
_USUAL_GAP, _MOST_GAP, _FOR_ANSWERING = 0.12, 0.2, 5


class Successor(NamedTuple):
    seq: int | None
    """The record that holds what is true instead, if the reader may see one."""
    sure: bool
    """Whether the earlier record is outdated, rather than only better placed second."""
    probable: bool = True
    start: int = 0
    """Where in that record it is said."""


def replacements(
    scene: Scene, statements: Array, onward_from: float = SURE, changes: Changes | None = None
) -> dict[int, Link]:
    """For those of the statements that are replaced, the end of the chain. A caller's word stops it."""
    table, changes = scene.index.statements, changes or scene.changes
    links: dict[int, Link] = {}
    asked: set[int] = set()
    frontier, judged = set(statements.tolist()), scene.verdicts
    for _ in range(_MOST_STEPS):
        rows = [row for row in sorted(frontier - asked) if not judged or table.record[row] not in judged]
        if not rows:
            break
        asked.update(rows)
        links |= (found := changes.links(rows))
        frontier = {link.by for link in found.values() if link.chance >= onward_from}
    ends = {}
    for row in links.keys() & statements.tolist():
        end = links[row]
        while (onward := links.get(end.by)) and min(end.chance, onward.chance) >= onward_from:
            if not changes.are_close(row, onward.by):  # it has drifted to another subject
                break
            end = end._replace(by=onward.by)
        ends[row] = end
    return ends


def successors(
    scene: Scene, request: Request, found: Sequence[Ranked], shortlisted: Array
) -> dict[int, Successor]:
    """By `seq`, for the records that are outdated in what the request asks of them."""
    table, seqs = scene.index.statements, [one.seq for one in found]
    after: dict[int, Successor] = {}
    rows = _asked_about(scene, request, table.of(np.array(seqs, np.int64)))
    named = {one.seq for one in found if one.signals.get("identifier", 0) > 0}
    # What once happened stays so, and it takes more than a doubt to put something later first.
    doubted = [] if request.readings[0][0].cues["asks_about_past"] else seqs[:_DOUBTS_AMONG]
    changes = scene.changes.around(shortlisted, request.topic) if len(rows) else None
    links = replacements(scene, rows, _PROBABLE, changes)
    for row, link in sorted(links.items(), key=lambda pair: pair[1].chance):
        seq, later = int(table.record[row]), int(table.record[link.by])
        if seq in named and later not in named and not table.news[link.by]:
            continue  # the same words about another ticket, batch or file
        sure = (chance := _chance_given(scene, request, row, link)) >= SURE
        counts = chance >= _PROBABLE or (chance >= LIKELY and seq in doubted)
        if counts and (by := _marked_onward(scene, later)) != seq:
            after[seq] = Successor(by, sure, chance >= _PROBABLE, int(table.start[link.by]))
    for seq in seqs:
        if (verdict := scene.verdicts.get(seq)) and verdict.outdated:
            by = _marked_onward(scene, seq)
            after[seq] = Successor(None if by == seq else by, sure=True)
    return after


def in_order(
    scene: Scene, request: Request, found: Sequence[Ranked], after: dict[int, Successor], k: int
) -> list[Ranked]:
    """Each replacement takes the place and score of what it replaces. For the past, the other way round."""
    if request.about_a_past_date:
        return list(found)  # the ranker has found what held on that date
    ranked, state = {one.seq: one for one in found}, scene.index.records
    placed: dict[int, Ranked] = {}
    for one in found:
        ahead = []
        # The assistant's reply tends to repeat the old value.
        prompt = int(state.previous[one.seq]) if state.role[one.seq] == ROLES["assistant"] else one.seq
        if request.about_past:
            earlier = [seq for seq, by in after.items() if by.seq == one.seq and seq not in placed]
            earlier.sort(key=lambda seq: -ranked[seq].score)
            ahead = [] if one.signals.get("identifier") else [ranked[seq] for seq in earlier]
        elif (by := after.get(one.seq) or after.get(prompt)) and by.seq is not None and scene.seen[by.seq]:
            ahead = [ranked.get(by.seq) or Ranked(by.seq, _passage_at(scene, by.seq, by.start), 0.0, {})]
        for other in ahead:
            placed.setdefault(other.seq, other._replace(score=one.score))
        placed.setdefault(one.seq, one)
    stale = set() if request.about_past else {seq for seq, by in after.items() if by.probable}
    kept = [one._replace(score=one.score * _STALE) if one.seq in stale else one for one in placed.values()]
    return sorted(kept[:k], key=lambda one: -one.score)


def _asked_about(scene: Scene, request: Request, rows: Array) -> Array:
    """A turn may state several things. One of them changing does not outdate an answer about another."""
    table = scene.index.statements
    if request.topic is None or not len(rows):
        return rows
    closeness, owners = cosines(request.topic, table.topic[rows])[0], table.record[rows]
    starts = run_starts(owners)
    best = np.maximum.reduceat(closeness, starts)[starts.searchsorted(np.arange(len(rows)), "right") - 1]
    state = scene.index.records
    size = scene.index.passages.end[state.first_passage[owners] + state.passages[owners] - 1]
    is_most_of_it = 2 * (table.end[rows] - table.start[rows]) > size
    kept: Array = rows[(closeness >= best - _AS_CLOSE) & ((closeness >= _ASKED_ABOUT) | is_most_of_it)]
    return kept


def _chance_given(scene: Scene, request: Request, earlier: int, link: Link) -> float:
    """A true replacement answers the request about as well as what it replaces."""
    if request.topic is None:
        return link.chance
    before, now = cosines(request.topic, scene.index.statements.topic[[earlier, link.by]])[0].tolist()
    if (gap := now - min(before, _TO_THE_POINT) + _USUAL_GAP) < -_TOO_FAR:
        return 0.0  # it may replace another part of the sentence
    odds = link.chance * math.exp(_FOR_ANSWERING * min(gap, _MOST_GAP * (before >= _ANSWERS)))
    chance = odds / (odds + 1 - link.chance)
    return chance if chance >= _PROBABLE or now >= _WORTH_A_DOUBT else 0.0


def _marked_onward(scene: Scene, seq: int) -> int:
    """The last visible record along the links that callers have drawn from this one."""
    passed = {seq}
    while (verdict := scene.verdicts.get(seq)) and verdict.outdated:
        if verdict.by is None or verdict.by in passed or not scene.visible[verdict.by]:
            break
        passed.add(seq := verdict.by)
    return seq


def _passage_at(scene: Scene, seq: int, start: int) -> int:
    first, count = int(scene.index.records.first_passage[seq]), int(scene.index.records.passages[seq])
    return first + min(
        count - 1, int(scene.index.passages.end[first : first + count].searchsorted(start, "right"))
    )
