"""`load_context`: from a message to the blocks that go in its prompt."""

from __future__ import annotations

import math
from dataclasses import replace
from datetime import UTC, tzinfo

from mnemeter.context import documents as shelf
from mnemeter.context import projects, rendering
from mnemeter.context.assembly import Counter, Material, assemble
from mnemeter.context.gathering import Gathered, gather
from mnemeter.context.rendering import BEARING, PINNED, SHELF, WORKING, Entry
from mnemeter.engine import Engine
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.results import Context, Document
from mnemeter.model.scope import View
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.profile import SHARED_TYPES
from mnemeter.recall.request import Request, log, read_request
from mnemeter.recall.scene import Scene, in_each_bucket, preparing
from mnemeter.text.tokens import estimate_tokens
from mnemeter.write.capture import working_state

_LARGEST_BUDGET = 1_000_000
_TOKENS_A_HIT = 20
_FEWEST_HITS = 20
_CHARACTERS_A_TOKEN = 5  # with some to spare, for hits that turn out to be repeats
_TOKENS_A_PASSAGE = 600
_LISTED_DOCUMENTS = 50


def load_context(
    engine: Engine,
    indexes: IndexCache,
    view: View,
    query: object,
    filters: Filters,
    *,
    thread: str | None,
    budget: int,
    count_tokens: Counter | None,
    history: object,
    min_score: object,
    timezone: object,
    relevant_only: object,
    show_ids: object,
) -> Context:
    checked_budget(budget)
    whole, with_ids = not checks.flag(relevant_only, "relevant_only"), checks.flag(show_ids, "show_ids")
    if count_tokens is not None and not callable(count_tokens):
        raise InvalidInput("count_tokens must be a function from text to its number of tokens.")
    floor = None if min_score is None else checks.number(min_score, "min_score", 0, 1)
    zone = UTC if timezone is None else _zone(timezone)
    state = None if thread is None or not whole else working_state(engine, view, thread)
    with preparing(engine, indexes, view):
        request = read_request(
            engine, view, query, history, thread=thread, zone=None if timezone is None else zone
        )
    k = min(limits.K, max(_FEWEST_HITS, budget // _TOKENS_A_HIT))
    room = math.inf if count_tokens else _CHARACTERS_A_TOKEN * budget

    def read(scene: Scene) -> Gathered:
        engine.recalls.count(view, scene.bucket)
        return gather(scene, request, k, floor, room, zone, standing=whole)

    filters = replace(filters, types=filters.types or SHARED_TYPES)
    found = in_each_bucket(engine, indexes, view, filters, request.now, request.history, read)
    lasting = sorted((pair for one in found for pair in one.profile), key=lambda pair: -round(pair[0], 2))
    worths = sorted((worth for one in found for worth in one.relevant), key=lambda worth: -worth[0])
    relevant = [entry for _, entries in worths for entry in entries]
    documents = shelf.listed(engine, view) if view.project and whole else []
    passages = _passages(engine, indexes, view, request, documents, budget) if documents else []
    # Scores from two searches do not compare, so passages take every third place among the hits.
    places = [place for place, entry in enumerate(relevant) if entry.section != BEARING][1::2]
    for number, passage in enumerate(passages):
        relevant.insert(number + places[number] if number < len(places) else len(relevant), passage)
    material = Material(
        project=view.project,
        instructions=projects.instructions(engine, view).strip() if view.project and whole else "",
        shelf_size=len(documents),
        profile=[entry for _, entry in lasting],
        standing={
            PINNED: [pin for one in found for pin in one.pins],
            WORKING: [rendering.record_entry(WORKING, state, state.text, zone=zone)] if state else [],
            SHELF: [
                rendering.shelf_entry(one.id, one.name, rendering.local(one.updated_at, zone))
                for one in documents[:_LISTED_DOCUMENTS]
            ],
        },
        relevant=relevant,
    )
    context = assemble(_with_ids(material) if with_ids else material, budget, count_tokens or estimate_tokens)
    if request.tenant.log_days and not request.chatter:
        scores = {id: score for one in found for id, score in one.scores.items()}
        used = sorted(context.ids, key=lambda id: -scores.get(id, 0))
        log(engine, view, request, {id: scores.get(id, 0) for id in used})
    return context


def checked_budget(budget: object) -> int:
    return checks.count(budget, "budget", 0, _LARGEST_BUDGET)


def _with_ids(material: Material) -> Material:
    return replace(
        material,
        profile=list(map(rendering.with_id, material.profile)),
        standing={name: list(map(rendering.with_id, entries)) for name, entries in material.standing.items()},
        relevant=list(map(rendering.with_id, material.relevant)),
    )


def _zone(timezone: object) -> tzinfo | None:
    return timezone if isinstance(timezone, tzinfo) else parse_zone(checks.label(timezone, "timezone"))


def _passages(
    engine: Engine, indexes: IndexCache, view: View, request: Request, documents: list[Document], budget: int
) -> list[Entry]:
    if request.chatter:
        return []
    names = {document.id: document.name for document in documents}
    hits = shelf.search(engine, indexes, view, request.readings[0][0].text, 1 + budget // _TOKENS_A_PASSAGE)
    return [
        rendering.passage_entry(one.id, names[one.id], one.text, one.record.at)
        for one in hits
        if one.id in names
    ]
