"""Capturing what an agent did, with the entities, references and fact that it names."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mnemeter.engine import Engine
from mnemeter.model import captures, checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import Record
from mnemeter.model.results import INVERSES, Capture
from mnemeter.model.scope import SENSITIVITIES, View, level
from mnemeter.model.times import from_micros, to_micros
from mnemeter.store import records, relations, trail
from mnemeter.store.buckets import find_bucket, lock_bucket
from mnemeter.store.clauses import equal, of_type
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.write.drafts import draft_row
from mnemeter.write.entities import draft_entity, named
from mnemeter.write.indexing import encode_rows
from mnemeter.write.masking import masked, masked_all
from mnemeter.write.remembering import Writer

_Link = tuple[Row, str, Row]


@dataclass(frozen=True, slots=True)
class _Drafts:
    primary: Row
    entities: dict[str, Row]
    """By folded name."""
    fact: Row | None
    references: list[tuple[str, str]]

    def rows(self) -> list[Row]:
        return [self.primary, *self.entities.values(), *([self.fact] if self.fact else [])]


def capture(
    engine: Engine,
    view: View,
    kind: object,
    content: object,
    *,
    thread: object,
    source: object,
    summary: object,
    context: object,
    tags: object,
    metadata: object,
    sensitivity: object,
    at: object,
    propose_fact: object,
) -> Capture:
    now, name = engine.now(), checks.label(kind, "kind")
    if name == "tool_output":
        content = captures.with_results_cut(content)
    body, extra = checks.json_value(content, "content"), checks.json_object(context, "context")
    body, extra = masked(engine, [body, extra])  # first, since entities and the fact are read from them
    moment = from_micros(now if at is None else to_micros(at, "at"))
    reading = captures.read(
        name,
        body,
        thread=checks.optional_label(thread, "thread"),
        context=extra,
        at=moment.isoformat(),
        summary=None if summary is None else checks.string(summary, "summary", limits.TEXT_BYTES).strip(),
    )
    author = {} if source is None else {"created_by": checks.label(source, "source")}
    primary = draft_row(
        view,
        now,
        reading.text,
        type=reading.type,
        payload=reading.payload,
        confidence=reading.confidence,
        provenance=[reading.source | author],
        thread=thread,
        tags=tags,
        metadata=metadata,
        at=moment,
        sensitivity=SENSITIVITIES[level(sensitivity)],
    )
    (primary,) = masked_all(engine, [primary])
    if checks.flag(propose_fact, "propose_fact") and captures.triple(body) is None:
        raise InvalidInput("propose_fact needs a subject, predicate and object in the content; add them.")
    fact = _draft_fact(view, primary, body) if propose_fact or name == "observation" else None
    references = checks.items(
        [*captures.references(body), *captures.references(extra)], "references", limits.TAGS
    )
    return _save(engine, view, _Drafts(primary, _draft_entities(view, primary, body), fact, references))


def _cited(primary: Row) -> list[dict[str, Any]]:
    return [primary.provenance[0] | {"ref": primary.id}]


def _draft_entities(view: View, primary: Row, content: Any) -> dict[str, Row]:
    drafts: dict[str, Row] = {}
    for name, kind in captures.mentions(content, primary.payload):
        if (folded := relations.folded(name)) and folded not in drafts:
            drafts[folded] = draft_entity(
                view, primary.at, name, SENSITIVITIES[primary.sensitivity], types=[kind]
            )
            drafts[folded].provenance = _cited(primary)
    checks.items(drafts.keys(), "The list of entities mentioned", limits.METADATA_KEYS)
    return drafts


def _draft_fact(view: View, primary: Row, content: Any) -> Row | None:
    if (triple := captures.triple(content)) is None:
        return None
    return draft_row(
        view,
        primary.at,
        captures.fact_text(triple),
        triple=triple,
        tags=primary.tags,
        metadata=primary.metadata,
        confidence=primary.confidence,
        sensitivity=SENSITIVITIES[primary.sensitivity],
        provenance=_cited(primary),
    )


def _save(engine: Engine, view: View, drafts: _Drafts) -> Capture:
    encoder, rows, primary = engine.encoder(), drafts.rows(), drafts.primary
    passages = dict(zip((row.id for row in rows), encode_rows(encoder, rows), strict=True))
    with engine.database.write() as session:
        writer = Writer(session, lock_bucket(session, view.bucket), view, encoder, engine.now())
        links = [(primary, "references_record", row) for row in _referenced(writer, drafts.references)]
        writer.store(primary, passages[primary.id])
        entities = _resolve(writer, drafts, passages)
        links += [(primary, "mentions_entity", entities[name]) for name in drafts.entities]
        if drafts.fact is not None:
            links += _save_fact(writer, primary, drafts.fact, passages[drafts.fact.id], entities)
        edges = _link(writer, links)
    ids = {row.seq: row.id for source, _, target in links for row in (source, target)}
    return Capture(
        record=primary.to_record(view.bucket, writer.now),
        created=[row.to_record(view.bucket, writer.now) for row in rows[1:] if row.seq >= 0],
        edges=[relations.to_edge(edge, ids) for edge in edges],
    )


def _resolve(writer: Writer, drafts: _Drafts, passages: dict[str, list[Passage]]) -> dict[str, Row]:
    """The entity for each mention, made if need be, and for the fact's object if there is one already."""
    thing = drafts.fact.payload["object"] if drafts.fact else None
    resolved = {}
    for name, known in named(
        writer, [*drafts.entities, *([thing] if isinstance(thing, str) else [])]
    ).items():
        # Whoever can read the capture must be able to read the entities that it leads to.
        if usable := [row for row in known if row.sensitivity <= drafts.primary.sensitivity]:
            resolved[name] = usable[0]
        elif draft := drafts.entities.get(name):
            resolved[name] = writer.store(draft, passages[draft.id])
    return resolved


def _save_fact(
    writer: Writer, primary: Row, fact: Row, passages: list[Passage], entities: dict[str, Row]
) -> list[_Link]:
    subject, thing = entities[relations.folded(fact.payload["subject"])], fact.payload["object"]
    if known := _fact_about(writer, subject, fact) or writer.repeat_of(fact):
        fact.payload |= known.payload  # keep the first spelling, which its text has
        fact = writer.absorb(known, fact)
    else:
        writer.store(fact, passages)
    links = [(primary, "derived_semantic", fact), (fact, "subject_entity", subject)]
    if isinstance(thing, str) and relations.folded(thing) in entities:
        links.append((fact, "object_entity", entities[relations.folded(thing)]))
    return links


def _fact_about(writer: Writer, subject: Row, fact: Row) -> Row | None:
    """The same fact about this entity, under whichever of its names it was stated."""
    session, bucket = writer.session, writer.bucket
    edges = trail.edges_at(session, bucket, "source", [subject.seq], ["fact_subject_of"])
    known = records.select(
        session,
        bucket,
        session.among("seq", [edge.target for edge in edges]),
        equal(project=fact.project, sensitivity=fact.sensitivity),
        records.CURRENT,
        records.in_force(writer.now),
    )
    return next((row for row in known if _claim(row) == _claim(fact)), None)


def _claim(fact: Row) -> str:
    return json.dumps([fact.payload.get("predicate"), fact.payload.get("object")], sort_keys=True)


def _referenced(writer: Writer, references: Sequence[tuple[str, str]]) -> list[Row]:
    """Visible records named by their id, or by the `ref` that they were captured under."""
    if not references:
        return []
    session, bucket, visible = writer.session, writer.bucket, records.visible_to([writer.view])
    found = records.select(session, bucket, session.among("id", [value for _, value in references]), visible)
    # `ref` and `id` are a capture's own name, so they are not worth a scan.
    refs = {value for key, value in references if key not in ("ref", "id")} - {row.id for row in found}
    if refs:
        holds = of_type("episodic"), records.citing(sorted(refs))
        found += records.select(session, bucket, *holds, visible, latest=True, limit=limits.TAGS)
    return found


def _link(writer: Writer, links: Sequence[_Link]) -> list[trail.EdgeRow]:
    """Write each link with its inverse, and return the edges that are new."""
    facts = [source.seq for source, predicate, _ in links if predicate == "subject_entity"]
    held = (
        {edge[:3] for edge in relations.edges_around(writer.session, writer.bucket, facts)}
        if facts
        else set()
    )
    wanted = dict.fromkeys(
        edge
        for source, predicate, target in links
        for edge in ((source.seq, predicate, target.seq), (target.seq, INVERSES[predicate], source.seq))
    )
    edges = [trail.EdgeRow(*edge, 1.0, writer.now) for edge in wanted if edge not in held]
    trail.link(writer.session, writer.bucket, *edges)
    return edges


def working_state(engine: Engine, view: View, thread: object) -> Record | None:
    filters, now = Filters(types=("working",), thread=checks.label(thread, "thread")), engine.now()
    with engine.database.read() as session:
        if (bucket := find_bucket(session, view.bucket)) is None:
            return None
        rows = records.select(
            session, bucket, records.visible_to([view]), *records.matching(session, bucket, filters, now)
        )
    nearest = max(rows, key=lambda row: (bool(row.project), row.seq), default=None)
    return None if nearest is None else nearest.to_record(view.bucket, now)
