"""The periodic work of a store: consolidation, pruning, and expiring the recall log."""

from __future__ import annotations

from dataclasses import replace

from mnemeter.engine import Engine
from mnemeter.forget import pruning
from mnemeter.learn.consolidation.consolidating import consolidate, covered_buckets
from mnemeter.model import checks
from mnemeter.model.scope import View
from mnemeter.model.times import DAY
from mnemeter.model.track_record import Maintenance
from mnemeter.store import properties, queries
from mnemeter.store.tenants import logging_tenants


def maintain(engine: Engine, view: View, *, dry_run: object) -> Maintenance:
    only_looking = checks.flag(dry_run, "dry_run")
    learned = consolidate(engine, view, dry_run=only_looking)  # first, while the episodes are still there
    scopes = _with_policy(engine, view) if view.unscoped else [view]
    pruned = sum(len(pruning.prune(engine, scope, dry_run=only_looking)) for scope in scopes)
    if not only_looking:
        engine.recalls.flush()
        _expire_queries(engine, view)
    return Maintenance(consolidation=learned, pruned=pruned, dry_run=only_looking)


def _expire_queries(engine: Engine, view: View) -> None:
    with engine.database.read() as session:
        logging = logging_tenants(session)
    for tenant, days in logging.items():
        if view.unscoped or tenant == view.tenant:
            with engine.database.write() as session:
                queries.expire(session, tenant, engine.now() - round(days * DAY))


def _with_policy(engine: Engine, view: View) -> list[View]:
    buckets = covered_buckets(engine, view)
    with engine.database.read() as session:
        return [
            replace(view, tenant=bucket.tenant, user=bucket.user, agent=bucket.agent, project=project)
            for bucket in buckets
            for project in properties.numbers(session, bucket, "pruning")
        ]
