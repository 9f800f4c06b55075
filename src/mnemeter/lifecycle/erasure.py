"""Erasing records, threads, projects and users."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.engine import Engine
from mnemeter.lifecycle.access import changeable
from mnemeter.lifecycle.dependants import drop_references, with_dependants
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import HIGHEST, View
from mnemeter.store import passages, properties, records, segments, standing, threads, trail
from mnemeter.store.buckets import Bucket, drop_bucket, find_bucket, list_buckets, lock_bucket
from mnemeter.store.database import Clause, Session, all_of, any_of
from mnemeter.store.settings import read_settings


def erase(engine: Engine, view: View, id: object, *, sources: object) -> int:
    with_sources = checks.flag(sources, "sources")
    with engine.database.erase() as session:
        bucket, row = changeable(session, view, id)
        doomed = trail.with_revisions(session, bucket, [row.seq])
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
        owned: list[Clause] = [("sensitivity <= ?", [view.max_level])]
        if view.project:
            owned.append(("project = ?", [view.project]))
        counted = any_of([all_of(owned), records.visible_to([view])])
        if name is not None:
            owned.append(("thread = ?", [name]))
        doomed = trail.with_revisions(session, bucket, records.select_seqs(session, bucket, *owned))
        count = _erase(session, view, bucket, doomed, counted, engine.now())
        threads.forget(session, bucket, read_settings(session), name, view.project)
        if name is None and not records.select(session, bucket, ("project = ?", [view.project]), limit=1):
            properties.forget_project(session, bucket, view.project)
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
        return sum(drop_bucket(session, bucket) for bucket in buckets)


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
    records.delete(session, bucket, seqs)
    current = read_settings(session).generation
    for generation in (current, current + 1):  # a reindex may be under way
        passages.delete(session, bucket, generation, seqs)
        segments.repack(session, bucket, generation, seqs)
    return len(seqs)
