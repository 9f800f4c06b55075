"""Logging recalls without making them wait: in memory first, and in the database a moment later."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from mnemeter.model import forks
from mnemeter.model.errors import StoreError
from mnemeter.model.scope import BucketName, View
from mnemeter.model.times import DAY, HOUR
from mnemeter.store import queries
from mnemeter.store.buckets import find_bucket, lock_bucket
from mnemeter.store.database import Database, Session
from mnemeter.store.queries import Asked, Kind
from mnemeter.store.tenants import Tenant, lock_tenant
from mnemeter.text.secrets import mask

_SECONDS = 2.0
_MOST_WAITING = 10_000
_MOST_IDS = 100

_Waiting = tuple[BucketName, int, Asked]
"""With the tenant's count of erasures at the time."""


class RecallLog:
    _timer: threading.Timer | None

    def __init__(self, database: Database, *, enabled: bool, masking: bool) -> None:
        self._database, self._enabled, self._masking = database, enabled, masking
        self._entry = 0
        self._expired_at: dict[str, int] = {}
        self._start()
        forks.renew_in_child(self, RecallLog._start)  # what a fork inherits is its parent's to save

    def asked(
        self, kind: Kind, view: View, query: str, at: int, ids: Sequence[str], scores: Sequence[float]
    ) -> Asked:
        self._entry = entry = max(self._entry + 1, time.time_ns())
        scope = view.project, int(view.all_projects), view.max_level
        return Asked(kind, at, entry, *scope, None, query, 0, ids, scores)

    def add(
        self,
        view: View,
        tenant: Tenant,
        query: str,
        found: dict[str, float],
        *,
        at: int,
        started: float,
        thread: str | None,
    ) -> None:
        if not self._enabled:
            return
        micros = round((time.perf_counter() - started) * 1e6)
        asked = self.asked("recall", view, query, at, [*found][:_MOST_IDS], [*found.values()][:_MOST_IDS])
        self._waiting.append((view.bucket, tenant.erasures, asked._replace(thread=thread, micros=micros)))
        if self._timer is None:
            self._timer = timer = threading.Timer(_SECONDS, self._flush_on_time)
            timer.daemon = True
            timer.start()

    def flush(self, *, wait: bool = True) -> None:
        """Save what waits. If the store cannot be written, it waits for the next try."""
        if not self._waiting:
            return
        with forks.held_off(), self._saving, suppress(StoreError):
            if waiting := list(self._waiting):
                safe = [(name, erasures, self._as_kept(one)) for name, erasures, one in waiting]
                with self._database.write(wait=wait) as session:
                    self._save(session, safe)
                for _ in waiting:  # only now, so that whoever flushes next waits for these
                    self._waiting.popleft()

    def _flush_on_time(self) -> None:
        self._timer = None
        with suppress(StoreError):
            self.flush(wait=False)

    def _start(self) -> None:
        self._waiting: deque[_Waiting] = deque(maxlen=_MOST_WAITING)
        self._saving = threading.Lock()
        self._timer = None

    def _as_kept(self, asked: Asked) -> Asked:
        text = mask(asked.query)[0] if self._masking else asked.query
        scores = [round(score, 4) for score in asked.scores]
        return asked._replace(query=text[: queries.LOGGED_CHARACTERS], scores=scores)

    def _save(self, session: Session, waiting: list[_Waiting]) -> None:
        waiting.sort(key=lambda one: one[0])  # one order of locks for every process
        tenants = {name: lock_tenant(session, name) for name in sorted({one[0][0] for one in waiting})}
        for name, group in groupby(waiting, lambda one: one[0]):
            tenant = tenants[name[0]]
            kept = [asked for _, erasures, asked in group if erasures == tenant.erasures]
            if not (kept and tenant.log_days):
                continue
            queries.insert(session, find_bucket(session, name) or lock_bucket(session, name), kept)
            if (now := kept[-1].at) - self._expired_at.get(name[0], 0) > HOUR:
                queries.expire(session, name[0], now - round(tenant.log_days * DAY))
                self._expired_at[name[0]] = now
