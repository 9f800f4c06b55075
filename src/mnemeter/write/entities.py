"""Entities, and the relations that users draw between records."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mnemeter.engine import Engine
from mnemeter.engine.lookup import changeable, readable
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Record
from mnemeter.model.results import ENGINE_PREDICATES, Edge
from mnemeter.model.scope import SENSITIVITIES, View, level
from mnemeter.store import records, trail
from mnemeter.store import relations as graph
from mnemeter.store.buckets import lock_bucket
from mnemeter.store.rows import Row
from mnemeter.write.drafts import draft_row
from mnemeter.write.indexing import encode_rows
from mnemeter.write.masking import masked_all
from mnemeter.write.remembering import Writer


def draft_entity(
    view: View, now: int, name: object, sensitivity: object, *, aliases: object = (), types: object = ()
) -> Row:
    text = checks.text(name, "An entity's name", limits.QUERY_BYTES).strip()
    row = draft_row(view, now, text, type="entity", sensitivity=SENSITIVITIES[level(sensitivity)])
    row.payload = {"canonical_name": text}
    row.payload = _extended(row, _labels(aliases, "aliases"), _labels(types, "types"))
    return row


def named(writer: Writer, names: Iterable[str]) -> dict[str, list[Row]]:
    """For each folded name, the visible entities that bear it, the best match first."""
    found: dict[str, list[Row]] = {graph.folded(name): [] for name in names}
    if not found:
        return found
    known = graph.entity_names(writer.session, writer.bucket, [writer.view], writer.now)
    borne = {seq: own for seq, own in known if not found.keys().isdisjoint(own)}
    for row in records.by_seq(writer.session, writer.bucket, list(borne)).values():
        for name in found.keys() & borne[row.seq]:
            found[name].append(row)
    for name, rows in found.items():
        rows.sort(key=lambda row: (not row.project, -row.sensitivity, borne[row.seq][0] != name, row.seq))
    return found


def entity(
    engine: Engine, view: View, name: object, *, aliases: object, types: object, sensitivity: object
) -> Record:
    row = draft_entity(view, engine.now(), name, sensitivity, aliases=aliases, types=types)
    (row,) = masked_all(engine, [row])
    encoder = engine.encoder()
    (passages,) = encode_rows(encoder, [row])
    with engine.database.write() as session:
        writer = Writer(session, lock_bucket(session, view.bucket), view, encoder, engine.now())
        row = _reuse(writer, row) or writer.store(row, passages)
    return row.to_record(view.bucket, writer.now)


def _reuse(writer: Writer, draft: Row) -> Row | None:
    """A known entity, given the draft's aliases and types unless that would show them more widely."""
    aliases = [alias["value"] for alias in draft.payload["aliases"]]
    for known in named(writer, [draft.text])[graph.folded(draft.text)]:
        payload = _extended(known, aliases, draft.payload["types"])
        if payload == _extended(known, [], []):
            return known
        if known.project == draft.project and known.sensitivity >= draft.sensitivity:
            records.update(writer.session, writer.bucket, known, writer.now, payload=payload)
            trail.audit(
                writer.session, writer.bucket, known.seq, "revise", writer.now, reason="new aliases or types"
            )
            return known
    return None


def _extended(row: Row, aliases: list[str], types: list[str]) -> dict[str, Any]:
    known = graph.names_of(row.text, row.payload)
    added = {graph.folded(alias): {"value": alias} for alias in aliases if graph.folded(alias) not in known}
    kinds = list(dict.fromkeys([*row.payload.get("types", ()), *types]))
    payload = row.payload | {"aliases": [*row.payload.get("aliases", ()), *added.values()], "types": kinds}
    if kinds and not payload.get("primary_type"):
        payload["primary_type"] = kinds[0]
    return checks.json_object(payload, "The entity")


def _labels(values: object, name: str) -> list[str]:
    return [
        checks.label(value, f"One of {name}").strip() for value in checks.items(values, name, limits.TAGS)
    ]


def relate(
    engine: Engine, view: View, source_id: object, predicate: object, target_id: object, *, weight: object
) -> Edge:
    name = checks.label(predicate, "predicate").strip()
    if graph.folded(name) in ENGINE_PREDICATES:
        raise InvalidInput(f"Only the engine writes {name!r} edges; choose another predicate, such as uses.")
    strength = checks.number(weight, "weight", 0, 1)
    with engine.database.write() as session:
        bucket, source = changeable(session, view, source_id)
        _, target = changeable(session, view, target_id)
        if source.seq == target.seq:
            raise InvalidInput("A memory cannot be related to itself; give two different ids.")
        edge = trail.EdgeRow(source.seq, name, target.seq, strength, engine.now())
        trail.link(session, bucket, edge)
        graph.reweigh(session, bucket, edge)
        stored = trail.edges_at(session, bucket, "source", [source.seq], [name])
    edge = next(one for one in stored if one.target == target.seq)
    return graph.to_edge(edge, {source.seq: source.id, target.seq: target.id})


def relations(engine: Engine, view: View, id: object) -> list[Edge]:
    with engine.database.read() as session:
        bucket, row = readable(session, view, id)
        edges = graph.edges_around(session, bucket, [row.seq])
        ends = session.among("seq", sorted({seq for edge in edges for seq in (edge.source, edge.target)}))
        visible = records.visible_to(view.by_bucket()[bucket.name])
        ids = dict(records.values(session, bucket, ["seq", "id"], ends, visible))
    return [graph.to_edge(edge, ids) for edge in edges if edge.source in ids and edge.target in ids]
