"""Erasing records, threads, projects and users, with what must go or change beside them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from mnemeter.engine import Engine
from mnemeter.engine.lookup import owned
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import HIGHEST, INSTRUCTIONS_LEVEL, View
from mnemeter.store import causes, passages, properties, queries, records, segments, status, threads, trail
from mnemeter.store.buckets import Bucket, drop_bucket, find_bucket, list_buckets, lock_bucket, users_like
from mnemeter.store.clauses import above, equal, negated, of_type, present
from mnemeter.store.database import Clause, Session, any_of
from mnemeter.store.settings import read_settings
from mnemeter.store.tenants import lock_tenant

_log = logging.getLogger("mnemeter")


def erase(engine: Engine, view: View, ids: object, *, sources: object) -> int:
    """One id or many, all or none, with one scrub."""
    with_sources = checks.flag(sources, "sources")
    view.require_writable()
    named = checks.items(ids, "id", limits.K) if isinstance(ids, Iterable) else [ids]
    if not named:
        return 0
    with engine.database.erase() as session:
        lock_tenant(session, view.tenant, erasing=True)
        bucket = lock_bucket(session, view.bucket)
        doomed = trail.with_revisions(session, bucket, [owned(session, view, id).seq for id in named])
        visible = records.visible_to([view])
        if with_sources:
            edges = trail.edges_at(session, bucket, "source", sorted(doomed), [trail.EVIDENCE])
            cited = session.among("seq", [edge.target for edge in edges])
            doomed.update(records.select_seqs(session, bucket, cited, of_type("episodic"), visible))
        return _erase(session, view, bucket, doomed, visible, engine.now())


def erase_all(engine: Engine, view: View, *, thread: object) -> int:
    view.require_writable()
    name = checks.optional_label(thread, "thread")
    if name is None and not any((*view.bucket, view.project)):
        raise InvalidInput(
            "erase_all on an unscoped view is refused; choose a tenant, user, agent or project, or a thread."
        )
    with engine.database.erase() as session:
        lock_tenant(session, view.tenant, erasing=True)
        if find_bucket(session, view.bucket) is None:
            return 0
        bucket = lock_bucket(session, view.bucket)
        if name is None and not view.project and view.max_level == HIGHEST:
            return drop_bucket(session, bucket)
        own = [records.owned_by(view, every_project=not view.project)]
        counted = any_of([*own, records.visible_to([view])])
        if name is not None:
            own.append(equal(thread=name))
        doomed = trail.with_revisions(session, bucket, records.select_seqs(session, bucket, *own))
        count = _erase(session, view, bucket, doomed, counted, engine.now())
        queries.forget_asked_in(session, bucket, view, name)
        threads.forget(session, bucket, read_settings(session), name, view.project)
        if name is None:
            _forget_project(session, bucket, view)
        return count


def erase_user(engine: Engine, view: View, user: object) -> int:
    view.require_writable()
    target = view.narrowed(user=user)
    if view.agent or view.project or view.max_level < HIGHEST:
        raise InvalidInput(
            "erase_user spans every agent, project and sensitivity, which is more than this view covers; "
            "call it on a wider view, or use erase_all."
        )
    with engine.database.erase() as session:
        lock_tenant(session, target.tenant, erasing=True)
        buckets = list_buckets(session, tenant=target.tenant, user=target.user)
        count = sum(drop_bucket(session, bucket) for bucket in buckets)
        alike = [] if view.user else users_like(session, target.tenant, target.user)
    if alike:
        _log.warning(
            "erase_user did not erase %s: a name with outer spaces or decomposed accents is a "
            "different user. If it is the same person, erase that name too.",
            ", ".join(map(ascii, alike)),
        )
    return count


def _forget_project(session: Session, bucket: Bucket, view: View) -> None:
    """Its instructions go if the view sees them, whatever hidden records stay; the rest with the last."""
    if view.max_level >= INSTRUCTIONS_LEVEL:
        properties.remove(session, bucket, properties.INSTRUCTIONS, view.project)
    elif properties.read(session, bucket, properties.INSTRUCTIONS, view.project):
        return
    if not records.select(session, bucket, equal(project=view.project), limit=1):
        properties.forget_project(session, bucket, view.project)


def _erase(session: Session, view: View, bucket: Bucket, seqs: set[int], counted: Clause, now: int) -> int:
    """Erase records with their dependants. Counting hidden ones would reveal that they existed."""
    doomed = sorted(with_dependants(session, bucket, seqs))
    if view.project_only:  # mentioning an entity of the whole bucket must not be a way to erase it
        doomed = records.select_seqs(
            session, bucket, session.among("seq", doomed), equal(project=view.project)
        )
    count = records.count(session, bucket, session.among("seq", doomed), counted)
    drop_references(session, bucket, doomed, now)
    queries.forget_records(session, bucket, doomed)
    delete_records(session, bucket, doomed, erased_at=now)
    return count


def delete_records(
    session: Session, bucket: Bucket, seqs: Sequence[int], *, erased_at: int | None = None
) -> int:
    """Remove records from a locked bucket, with their index entries.

    The turns that a retired fact cited stay outdated; with `erased_at`, those of a current fact become so.
    """
    status.mark_outdated(session, bucket, seqs, erased_at)
    causes.forget(session, bucket, seqs)
    records.delete(session, bucket, seqs)
    current = read_settings(session).generation
    for generation in (current, current + 1):  # a reindex may be under way
        passages.delete(session, bucket, generation, seqs)
        segments.repack(session, bucket, generation, seqs)
    return len(seqs)


_ORIGINS = (trail.EVIDENCE, *trail.REVISIONS)
_MENTIONS = ("mentions_entity", "subject_entity", "object_entity")


def with_dependants(session: Session, bucket: Bucket, seqs: Iterable[int]) -> set[int]:
    """These records and, transitively, those that would have no origin left without them."""
    doomed = set(seqs)
    frontier = sorted(doomed)
    while frontier:
        orphans = _underived(session, bucket, frontier, doomed) | _unmentioned(
            session, bucket, frontier, doomed
        )
        frontier = sorted(orphans - doomed)
        doomed.update(frontier)
    return doomed


def _underived(session: Session, bucket: Bucket, frontier: Sequence[int], doomed: set[int]) -> set[int]:
    """A record's origins are its evidence or, if it cites none, the versions it replaced."""
    heirs = {edge.source for edge in trail.edges_at(session, bucket, "target", frontier, _ORIGINS)} - doomed
    evidence: dict[int, set[int]] = {}
    earlier: dict[int, set[int]] = {}
    for edge in trail.edges_at(session, bucket, "source", sorted(heirs), _ORIGINS):
        (evidence if edge.predicate == trail.EVIDENCE else earlier).setdefault(edge.source, set()).add(
            edge.target
        )
    return {seq for seq, origins in (earlier | evidence).items() if origins <= doomed}


def _unmentioned(session: Session, bucket: Bucket, frontier: Sequence[int], doomed: set[int]) -> set[int]:
    """The entities that the frontier names and no survivor does, in any of their versions."""
    named = {edge.target for edge in trail.edges_at(session, bucket, "source", frontier, _MENTIONS)} - doomed
    orphans: set[int] = set()
    for entity in named:
        versions = trail.with_revisions(session, bucket, [entity])
        mentions = trail.edges_at(session, bucket, "target", sorted(versions), _MENTIONS)
        if all(edge.source in doomed for edge in mentions):
            orphans |= versions
    return orphans


def drop_references(session: Session, bucket: Bucket, doomed: Sequence[int], now: int) -> None:
    """Take the records' ids out of every survivor's provenance and payload."""
    among = session.among("seq", doomed)
    ids = {id for (id,) in records.values(session, bucket, ["id"], among)}
    # A reference need not have an edge, so every survivor that could hold one is read.
    survivors = any_of([present("provenance"), present("payload")]), negated(among)
    after = -1
    while ids and (rows := records.select(session, bucket, above("seq", after), *survivors, limit=1000)):
        after = rows[-1].seq
        for row in rows:
            provenance, payload = _without(row.provenance, ids), _without(row.payload, ids)
            if (provenance, payload) != (row.provenance, row.payload):
                records.update(session, bucket, row, now, provenance=provenance, payload=payload)


def _without(value: Any, ids: set[str]) -> Any:
    def named(item: Any) -> bool:
        return isinstance(item, str) and item in ids

    def cites(item: Any) -> bool:
        return named(item) or (
            isinstance(item, dict) and (named(item.get("ref")) or named(item.get("source_id")))
        )

    if isinstance(value, list):
        return [_without(item, ids) for item in value if not cites(item)]
    if isinstance(value, dict):
        return {name: _without(item, ids) for name, item in value.items() if not named(item)}
    return value
