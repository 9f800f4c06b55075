"""`store.shadowing` over the indexes' arrays, so that a recall does not read every key again."""

from __future__ import annotations

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model.filters import Filters
from mnemeter.model.scope import BucketName, View
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.settings import read_settings


class Overrides:
    """Which records give way to a nearer value of their key. Make it before holding any index."""

    def __init__(self, engine: Engine, indexes: IndexCache, view: View, as_of: int | None, now: int) -> None:
        self._view, self._as_of, self._now = view, as_of, now
        self._held: dict[BucketName, tuple[Array, Array]] = {}
        """The keys that each bucket has a value for, and how far away each value is."""
        names = view.by_bucket()
        for name in names if len(names) > 1 else ():
            with indexes.using(name) as slot, engine.database.read() as session:
                if bucket := find_bucket(session, name):
                    self._read(session, bucket, slot.current(session, bucket, read_settings(session)))

    def hide(self, seen: Array, session: Session, bucket: Bucket, index: BucketIndex) -> None:
        """Clear from `seen` the records of this bucket that give way."""
        if not (self._view.project or self._view.also) or not index.has_keys:
            return
        seqs = self._read(session, bucket, index)
        own_keys, own_distances = self._held[bucket.name]
        keys, distances = map(np.concatenate, zip(*self._held.values(), strict=True))
        for distance in np.flatnonzero(np.bincount(own_distances)):
            if len(nearer := np.sort(keys[distances < distance])):
                here = own_distances == distance
                found = nearer.take(nearer.searchsorted(own_keys[here]), mode="clip")
                seen[seqs[here][found == own_keys[here]]] = False

    def _read(self, session: Session, bucket: Bucket, index: BucketIndex) -> Array:
        """Note the bucket's keys, and return the `seq` of each."""
        if not index.has_keys:
            return np.zeros(0, np.int64)
        unplaced = index.records.keyed.copy()
        index.restrict(unplaced, Filters())
        seqs, distances = [], []
        for place, source in enumerate((self._view, *self._view.also)):
            if source.bucket == bucket.name:
                own = np.flatnonzero(unplaced & index.visible([source], self._as_of, self._now))
                unplaced[own] = False
                seqs.append(own)
                distances.append(2 * place + bool(source.project) * (index.records.project[own] == 0))
        placed = np.concatenate(seqs)
        self._held[bucket.name] = index.key_hashes(session, bucket)[placed], np.concatenate(distances)
        return placed
