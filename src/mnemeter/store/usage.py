"""Counting recalls without making them wait: in memory first, in the database at the next write."""

from __future__ import annotations

import threading
from collections import Counter
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple, Protocol

from mnemeter.model import forks
from mnemeter.model.errors import StoreError
from mnemeter.model.scope import BucketName, View
from mnemeter.store import properties, records, segments
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Database, Session


class _Asker(NamedTuple):
    bucket_id: int
    bucket: BucketName
    project: str
    level: int


def _property(level: int) -> str:
    return f"recalls:{level}"


class RecallCounts:
    def __init__(self, database: Database, *, enabled: bool) -> None:
        self._database = database
        self._enabled = enabled
        self._start()
        forks.renew_in_child(self, RecallCounts._start)  # what a fork inherits is its parent's to save

    def count(self, view: View, bucket: Bucket) -> None:
        """A recall counts in the view's own bucket, not in those that it also reads."""
        if self._enabled and bucket.name == view.bucket:
            self._add(_Asker(bucket.id, bucket.name, view.project, view.max_level), 1, bucket.changes)

    def total(self, session: Session, bucket: Bucket, view: View) -> int:
        """The recalls made in the projects, and under the ceilings, that the view sees."""
        with self._lock:
            pending = list(self._counts.items())
        unsaved = sum(
            count
            for asker, count in pending
            if asker.bucket_id == bucket.id and view.sees(asker.project, asker.level)
        )
        return unsaved + sum(
            count
            for level in range(view.max_level + 1)
            for project, count in properties.numbers(session, bucket, _property(level)).items()
            if view.sees(project, level)
        )

    def flush(self, *, wait: bool = True) -> None:
        """Save the counts. If the store cannot be written, they wait for the next try."""
        with self._lock:
            counts, since = self._counts, self._since
            self._reset()
        if not counts:
            return
        with suppress(StoreError):
            with self._database.write(wait=wait) as session:
                for asker in sorted(counts):  # one order of locks for every process
                    _save(session, asker, counts[asker], since[asker])
            return
        for asker, count in counts.items():
            self._add(asker, count, since[asker])

    def _add(self, asker: _Asker, count: int, changes: int) -> None:
        with self._lock:
            self._counts[asker] += count
            self._since.setdefault(asker, changes)

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._reset()

    def _reset(self) -> None:
        self._counts: Counter[_Asker] = Counter()
        self._since: dict[_Asker, int] = {}
        """The bucket's change counter at the first unsaved recall."""


def _save(session: Session, asker: _Asker, count: int, since: int) -> None:
    # Unlike lock_bucket, this neither recreates an erased bucket nor tells caches of a change.
    locked = session.run("UPDATE buckets SET changes = changes WHERE bucket = ?", [asker.bucket_id])
    bucket = find_bucket(session, asker.bucket) if locked else None
    if bucket and not _project_erased(session, bucket, asker.project, since):
        properties.add(session, bucket, _property(asker.level), asker.project, count)


def _project_erased(session: Session, bucket: Bucket, project: str, since: int) -> bool:
    """Whether another process emptied it meanwhile. Saving would then bring its name back."""
    if not project or not segments.erased_since(session, bucket, since):
        return False
    return not records.select(session, bucket, ("project = ?", [project]), limit=1)


class Buffer(Protocol):
    def flush(self) -> None: ...


class CountingDatabase:
    """Saves what recalls have buffered ahead of each write, so that an erasure takes it too."""

    def __init__(self, database: Database, counts: RecallCounts, log: Buffer) -> None:
        self._database, self._counts, self._log = database, counts, log

    def read(self) -> AbstractContextManager[Session]:
        return self._database.read()

    def write(self, *, wait: bool = True, alone: bool = False) -> AbstractContextManager[Session]:
        self._counts.flush(wait=wait)
        return self._database.write(wait=wait, alone=alone)

    def erase(self) -> AbstractContextManager[Session]:
        self._counts.flush()
        self._log.flush()
        return self._database.erase()

    def close(self) -> None:
        try:
            self._counts.flush(wait=False)
            self._log.flush()
        finally:
            self._database.close()
