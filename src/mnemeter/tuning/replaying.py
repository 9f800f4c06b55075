"""Each labelled query asked again, of the store as it stood then, to see what the ranker had to go on."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model.filters import Filters
from mnemeter.model.scope import View
from mnemeter.model.times import NEVER
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.ranking.ordering import set_lifts
from mnemeter.recall.ranking.ranker import evidence_table, model_for, signal_table
from mnemeter.recall.request import Request, read_request
from mnemeter.recall.scene import Scene, in_each_bucket
from mnemeter.recall.search import shortlist_for
from mnemeter.store import queries, records
from mnemeter.tuning.correction import Case

MOST_LABELS = 2000
_MOST_TURNS_AFTER = 20


def cases(engine: Engine, indexes: IndexCache, tenant: str) -> tuple[list[Case], Counter[str]]:
    """Also how many labels say nothing of what should come first, by cause."""
    found: list[Case] = []
    left_out = Counter[str]()
    for (view, query), (at, verdicts) in _merged(engine, tenant, left_out).items():
        request = read_request(engine, view, query, [{"role": "user", "content": query}], at=at)
        read = partial(_case, request, verdicts)
        asked = in_each_bucket(engine, indexes, view, Filters(as_of=at), at, request.history, read)
        usable = list(filter(None, asked))
        found += usable
        if not any(verdicts.values()):
            left_out["naming no helpful memory"] += 1
        elif not usable:
            left_out["whose helpful memory could not be found when the query was asked again"] += 1
    return found, left_out


def _merged(
    engine: Engine, tenant: str, left_out: Counter[str]
) -> dict[tuple[View, str], tuple[int, dict[str, float]]]:
    """The labels of one query count as one, and the later word on a memory wins."""
    everything = queries.seen_by(View(tenant, all_projects=True), all_users=True)
    with engine.database.read() as session:
        labels = queries.latest(session, "label", everything, since=-NEVER, before=None, limit=MOST_LABELS)
        homes = queries.homes(session, tenant, {id for _, label in labels for id in label.ids})
    merged: dict[tuple[View, str], tuple[int, dict[str, float]]] = {}
    # By bucket, so that each index is loaded once.
    for name, label in sorted(labels, key=lambda pair: (pair[0], pair[1].at, pair[1].entry)):
        view = View(*name, label.project, bool(label.all_projects), max_level=label.sensitivity)
        before = len(merged)
        if not label.ids:
            merged[view, label.query] = label.at, {}
        for id, good in zip(label.ids, label.scores, strict=True):
            if id in homes:  # a memory that was shared through `also` is sought where it lives
                (_, user, agent), project = homes[id]
                own = (user, agent) == name[1:] and view.sees(project, 0)
                key = view if own else replace(view, user=user, agent=agent, project=project), label.query
                merged[key] = label.at, merged.get(key, (0, {}))[1] | {id: good}
        if label.ids and not any(id in homes for id in label.ids):
            left_out["whose memories are erased"] += 1
        elif len(merged) == before:
            left_out["repeating a query, and merged with its other labels"] += 1
    return merged


def _case(request: Request, verdicts: dict[str, float], scene: Scene) -> Case | None:
    among = scene.session.among("id", [id for id, good in verdicts.items() if good])
    helpful = [seq for seq in records.select_seqs(scene.session, scene.bucket, among) if scene.seen[seq]]
    if verdicts and not helpful:
        return None  # it does not say what should have come first
    seen = scene.seen.copy()
    # The query may be stored as a turn, and the answer to it after. Neither was there to be found.
    turn = max((seq for seq in scene.in_prompt if scene.visible[seq]), default=-1)
    for _ in range(_MOST_TURNS_AFTER):
        if turn >= 0 and (turn := int(scene.index.records.next[turn])) >= 0:
            seen[turn] = turn in helpful
    if not seen.any() or not (found := shortlist_for(scene, seen, request.readings[0][0], 10)):
        return None
    probe, short = found
    model = model_for(short.kind)
    table = signal_table(short.signals, model.signals, len(short.seqs))
    return Case(
        query=" ".join(request.text.casefold().split()),
        kind=short.kind,
        table=table,
        logits=model.logits(table) + sum(set_lifts(probe, short).values()),
        evidence=evidence_table(short.signals, model.signals, len(short.seqs)),
        helpful=np.isin(short.seqs, helpful),
        wanted=len(helpful),
    )
