"""The indexes that a process holds, within a memory budget."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mnemeter.model import forks
from mnemeter.model.scope import BucketName
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.settings import Settings

IDLE_BYTES = 256 * 1024 * 1024
_SLOT_BYTES = 16 * 1024  # the Python objects of even an empty index
_RECENT = 4


@dataclass(slots=True)
class Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: BucketIndex | None = None
    nbytes: int = 0

    def current(self, session: Session, bucket: Bucket, settings: Settings) -> BucketIndex:
        index, self.index = self.index, None  # a failure half way must not leave half an index
        # A counter that went back means that the database was restored from a backup.
        if (
            index is None
            or index.identity != (bucket.id, settings.generation)
            or index.changes > bucket.changes
        ) or (index.passages.size == 0 and index.changes != bucket.changes):
            index = BucketIndex(bucket.id, settings.generation, settings.dimensions or 0)
        index.catch_up(session, bucket)
        self.index = index
        return index


class IndexCache:
    """Keeps the few buckets in use whatever their size, and others up to `IDLE_BYTES` in all."""

    def __init__(self) -> None:
        self._slots: OrderedDict[BucketName, Slot] = OrderedDict()
        self._lock = threading.Lock()
        self.nbytes = 0
        forks.renew_in_child(self, IndexCache._unlock)

    @contextmanager
    def using(self, name: BucketName) -> Iterator[Slot]:
        """Hold a bucket's index. Begin the read inside, so that no snapshot is older than the index."""
        with forks.held_off(), (slot := self._slot(name)).lock:
            before = slot.index and (slot.index.identity, slot.index.changes)
            try:
                yield slot
            finally:
                if not slot.nbytes or before != (slot.index and (slot.index.identity, slot.index.changes)):
                    self._account(name, slot)

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
            self.nbytes = 0

    def _slot(self, name: BucketName) -> Slot:
        with self._lock:
            slot = self._slots.get(name) or self._slots.setdefault(name, Slot())
            self._slots.move_to_end(name)
            return slot

    def _unlock(self) -> None:
        self._lock = threading.Lock()

    def _account(self, name: BucketName, slot: Slot) -> None:
        nbytes = _SLOT_BYTES + (slot.index.nbytes if slot.index else 0)
        with self._lock:
            if self._slots.get(name) is not slot:
                return
            self.nbytes += nbytes - slot.nbytes
            slot.nbytes = nbytes
            recent = sum(
                kept.nbytes for _, kept in zip(range(_RECENT), reversed(self._slots.values()), strict=False)
            )
            while self.nbytes - recent > IDLE_BYTES:
                self.nbytes -= self._slots.popitem(last=False)[1].nbytes
