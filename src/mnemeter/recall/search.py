"""Recall: from a query to hits."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from mnemeter.engine import Engine, require_same_embedder
from mnemeter.model import checks
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit
from mnemeter.model.scope import View
from mnemeter.recall import currency
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.last_time import gist, last_conversation
from mnemeter.recall.ranking.candidates import gather
from mnemeter.recall.ranking.ordering import Ranked, rank
from mnemeter.recall.ranking.probe import Probe
from mnemeter.recall.ranking.question import Question
from mnemeter.recall.ranking.ranker import model_for
from mnemeter.recall.ranking.signals import Shortlist, shortlist
from mnemeter.recall.request import Request, log, read_request
from mnemeter.recall.scene import Scene, in_each_bucket, preparing
from mnemeter.store import status
from mnemeter.store.rows import Row

_SHORT_RECORD = 1000
_LABEL = 16
_FEWEST_IN_ROOM = 20  # the first may be too long to fit


class Found(NamedTuple):
    row: Row
    text: str
    """The record's text or, if that is long, its best passage."""
    score: float
    signals: dict[str, float]
    replaced: bool
    replaced_by: str | None


def recall(
    engine: Engine,
    indexes: IndexCache,
    view: View,
    query: object,
    filters: Filters,
    *,
    k: object,
    min_score: object,
    history: object = None,
    logged: bool = True,
) -> list[Hit]:
    wanted = checks.count(k, "k")
    floor = 0.0 if min_score is None else checks.number(min_score, "min_score", 0, 1)
    with preparing(engine, indexes, view):
        request = read_request(engine, view, query, history)

    def read(scene: Scene) -> list[Hit]:
        engine.recalls.count(view, scene.bucket)
        return _hits(scene, search(scene, request, wanted, floor))

    found = in_each_bucket(engine, indexes, view, filters, request.now, request.history, read)
    hits = sorted(chain(*found), key=lambda hit: -hit.score)[:wanted]
    if logged:
        log(engine, view, request, {hit.id: hit.score for hit in hits})
    return hits


def search(scene: Scene, request: Request, k: int, floor: float, room: float | None = None) -> list[Found]:
    """One bucket's best records, in order. With `room`, only so many characters of them, unexplained."""
    require_same_embedder(scene.settings, request.encoder, len(request.readings[0][0].encoded.vector))
    found, shortlisted = _ranked(scene, request, k, explain=room is None)
    found = [one for one in found if one.score >= floor]
    if room is not None:
        spans, rows = scene.index.passages, [one.passage for one in found]
        taken = np.minimum(spans.end[rows] - spans.start[rows] + _LABEL, room / _FEWEST_IN_ROOM).cumsum()
        found = found[: 1 + taken.searchsorted(room)]
    after = currency.successors(scene, request, found, shortlisted)
    return _read(scene, currency.in_order(scene, request, found, after, k), after)


def _ranked(scene: Scene, request: Request, k: int, *, explain: bool) -> tuple[list[Ranked], Array]:
    """The best records by any reading of the request, and all that were shortlisted."""
    masks = [scene.seen]
    if request.about_last_time and (conversation := last_conversation(scene, request)).any():
        if not request.has_subject:
            return gist(scene, conversation, k), np.flatnonzero(conversation)
        masks.append(conversation)

    found: list[Ranked] = []
    shortlisted = [np.zeros(0, np.int64)]
    for mask in filter(np.any, masks):
        for question, weight in request.readings:
            if candidates := shortlist_for(scene, mask, question, k):
                probe, short = candidates
                shortlisted.append(short.seqs)
                model = request.tuned.get(short.kind) or model_for(short.kind)
                found += rank(probe, short, model, k, weight, explain=explain)
    best: dict[int, Ranked] = {}
    for one in sorted(found, key=lambda one: -one.score):
        best.setdefault(one.seq, one)
    return list(best.values())[:k], np.concatenate(shortlisted)


def shortlist_for(scene: Scene, seen: Array, question: Question, k: int) -> tuple[Probe, Shortlist] | None:
    fetch_tokens = partial(scene.index.token_signs, scene.session, scene.bucket)
    seqs = gather(probe := Probe(scene.index, seen, question), k)
    return (probe, shortlist(probe, seqs, k, fetch_tokens)) if len(seqs) else None


def _read(scene: Scene, ranked: list[Ranked], after: dict[int, currency.Successor]) -> list[Found]:
    replaced = {one.seq: after[one.seq].seq for one in ranked if one.seq in after and after[one.seq].sure}
    stored = scene.rows(
        [*(one.seq for one in ranked), *(seq for seq in replaced.values() if seq is not None)]
    )
    status.rewind(scene.session, scene.bucket, [stored[one.seq] for one in ranked], scene.as_of)
    found, spans = [], scene.index.passages
    for seq, passage, score, signals in ranked:
        text, by = stored[seq].text, replaced.get(seq)
        if len(text) > _SHORT_RECORD:
            text = text[spans.start[passage] : spans.end[passage]].strip()
        replaced_by = None if by is None else stored[by].id
        found.append(Found(stored[seq], text, score, signals, seq in replaced, replaced_by))
    return found


def _hits(scene: Scene, found: list[Found]) -> list[Hit]:
    unjudged = [one.row for one in found if one.row.seq not in scene.verdicts]
    outdated = status.outdated(scene.session, scene.bucket, scene.views, unjudged, scene.as_of)
    return [
        Hit(
            id=row.id,
            text=text,
            score=score,
            record=row.to_record(scene.bucket.name, scene.now),
            signals=signals,
            contested=row.status == "contested",
            outdated=replaced or row.seq in outdated,
            replaced_by=replaced_by,
        )
        for row, text, score, signals, replaced, replaced_by in found
    ]
