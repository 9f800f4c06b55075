"""Erasing records, threads, projects and users."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence

from mnemeter.engine import Engine
from mnemeter.lifecycle.access import owned
from mnemeter.lifecycle.dependants import drop_references, with_dependants
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import HIGHEST, INSTRUCTIONS_LEVEL, View
from mnemeter.store import causes, passages, properties, records, segments, standing, threads, trail
from mnemeter.store.buckets import Bucket, drop_bucket, find_bucket, list_buckets, lock_bucket, users_like
from mnemeter.store.database import Clause, Session, all_of, any_of
from mnemeter.store.settings import read_settings

_log = logging.getLogger("mnemeter")


def erase(engine: Engine, view: View, ids: object, *, sources: object) -> int:
    """One id or many, all or none, with one scrub."""
    with_sources = checks.flag(sources, "sources")
    view.require_writable()
    named = checks.items(ids, "id", limits.K) if isinstance(ids, Iterable) else [ids]
    if not named:
        return 0
    with engine.database.erase() as session:
        bucket = lock_bucket(session, view.bucket)
        doomed = trail.with_revisions(session, bucket, [owned(session, view, id).seq for id in named])
        visible = records.visible_to([view])
        if with_sources:
            edges = trail.edges_at(session, bucket, "source", sorted(doomed), [trail.EVIDENCE])
            cited = session.among("seq", [edge.target for edge in edges])
            doomed.update(records.select_seqs(session, bucket, cited, ("type = 'episodic'", []), visible))
        return _erase(session, view, bucket, doomed, visible, engine.now())


def erase_all(engine: Engine, view: View, *, thread: object) -> int:
    view.require_writable()
    name = checks.optional_label(thread, "thread")
    if name is None and not any((*view.bucket, view.project)):
        raise InvalidInput(
            "erase_all on an unscoped view is refused; choose a tenant, user, agent or project, or a thread."
        )
    with engine.database.erase() as session:
        if find_bucket(session, view.bucket) is None:
            return 0
        bucket = lock_bucket(session, view.bucket)
        if name is None and not view.project and view.max_level == HIGHEST:
            return drop_bucket(session, bucket)
        own: list[Clause] = [("sensitivity <= ?", [view.max_level])]
        if view.project:
            own.append(("project = ?", [view.project]))
        counted = any_of([all_of(own), records.visible_to([view])])
        if name is not None:
            own.append(("thread = ?", [name]))
        doomed = trail.with_revisions(session, bucket, records.select_seqs(session, bucket, *own))
        count = _erase(session, view, bucket, doomed, counted, engine.now())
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
    if not records.select(session, bucket, ("project = ?", [view.project]), limit=1):
        properties.forget_project(session, bucket, view.project)


def _erase(session: Session, view: View, bucket: Bucket, seqs: set[int], counted: Clause, now: int) -> int:
    """Erase records with their dependants. Counting hidden ones would reveal that they existed."""
    doomed = sorted(with_dependants(session, bucket, seqs))
    if view.project_only:  # mentioning an entity of the whole bucket must not be a way to erase it
        doomed = records.select_seqs(
            session, bucket, session.among("seq", doomed), ("project = ?", [view.project])
        )
    count = len(records.select_seqs(session, bucket, session.among("seq", doomed), counted))
    drop_references(session, bucket, doomed, now)
    delete_records(session, bucket, doomed, erased_at=now)
    return count


def delete_records(
    session: Session, bucket: Bucket, seqs: Sequence[int], *, erased_at: int | None = None
) -> int:
    """Remove records from a locked bucket, with their index entries.

    The turns that a retired fact cited stay outdated; with `erased_at`, those of a current fact become so.
    """
    standing.mark_outdated(session, bucket, seqs, erased_at)
    causes.forget(session, bucket, seqs)
    records.delete(session, bucket, seqs)
    current = read_settings(session).generation
    for generation in (current, current + 1):  # a reindex may be under way
        passages.delete(session, bucket, generation, seqs)
        segments.repack(session, bucket, generation, seqs)
    return len(seqs)
