"""Erasing records, threads, projects and users."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.engine import Engine
from mnemeter.lifecycle.access import changeable
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import HIGHEST, View
from mnemeter.store import passages, records, segments, threads, trail
from mnemeter.store.buckets import Bucket, drop_bucket, find_bucket, list_buckets, lock_bucket
from mnemeter.store.database import Clause, Session
from mnemeter.store.settings import read_settings


def erase(engine: Engine, view: View, id: object, *, sources: object) -> int:
    with_sources = checks.flag(sources, "sources")
    with engine.database.erase() as session:
        bucket, row = changeable(session, view, id)
        doomed = trail.with_revisions(session, bucket, [row.seq])
        if with_sources:
            edges = trail.edges_at(session, bucket, "source", sorted(doomed), ["derived_from"])
            cited = session.among("seq", [edge.target for edge in edges])
            doomed.update(records.select_seqs(session, bucket, cited, ("type = 'episodic'", [])))
        seqs = records.select_seqs(
            session, bucket, session.among("seq", sorted(doomed)), records.visible_to([view])
        )
        return delete_records(session, bucket, seqs)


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
        if name is not None:
            owned.append(("thread = ?", [name]))
        count = delete_records(session, bucket, records.select_seqs(session, bucket, *owned))
        threads.forget(session, bucket, read_settings(session), name, view.project)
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


def delete_records(session: Session, bucket: Bucket, seqs: Sequence[int]) -> int:
    """Remove records from a locked bucket, with their index entries."""
    records.delete(session, bucket, seqs)
    current = read_settings(session).generation
    for generation in (current, current + 1):  # a reindex may be under way
        passages.delete(session, bucket, generation, seqs)
        segments.repack(session, bucket, generation, seqs)
    return len(seqs)
