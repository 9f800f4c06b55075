"""One bucket as a single read finds it: its index, and the records that the reader may be given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from threading import Thread
from typing import TypeVar

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model.errors import MnemeterError
from mnemeter.model.filters import Filters
from mnemeter.model.messages import Message
from mnemeter.model.record import TYPES
from mnemeter.model.scope import View
from mnemeter.model.times import NEVER
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.overrides import Overrides
from mnemeter.standing.change import Changes
from mnemeter.store import fields, records, threads, trail
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import Settings, read_settings
from mnemeter.store.status import Verdict
from mnemeter.write.masking import masked

Found = TypeVar("Found")


@dataclass(frozen=True)
class Scene:
    session: Session
    settings: Settings
    bucket: Bucket
    index: BucketIndex
    views: Sequence[View]
    as_of: int | None
    now: int
    visible: Array
    """Marks the records within scope, trust and time. Any of them can outdate another."""
    seen: Array
    """Those of them that pass the filters and are not in the prompt: the ones that may be returned."""
    in_prompt: list[int]
    _rows: dict[int, Row] = field(default_factory=dict)

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        return self.index.verdicts(self.session, self.bucket, self.as_of)

    @cached_property
    def changes(self) -> Changes:
        return self.index.changes_among(self.visible)

    def rows(self, seqs: Sequence[int]) -> dict[int, Row]:
        if unread := [seq for seq in seqs if seq not in self._rows]:
            self._rows.update(records.by_seq(self.session, self.bucket, unread))
        return {seq: self._rows[seq] for seq in seqs if seq in self._rows}

    def withdrawn(self, seqs: Sequence[int]) -> set[int]:
        """The turns that a retired or erased fact cited, whatever else cites them, unless marked current."""
        state = self.index.records
        if not (turns := [seq for seq in seqs if state.type[seq] == TYPES.index("episodic")]):
            return set()
        moment = NEVER - 1 if self.as_of is None else self.as_of
        edges = trail.edges_at(self.session, self.bucket, "target", turns, [trail.EVIDENCE])
        facts = [edge for edge in edges if state.type[edge.source] == TYPES.index("semantic")]
        stale = {edge.target for edge in facts if state.retired_at[edge.source] <= moment}
        stale |= trail.marked(self.session, self.bucket, turns, trail.OUTDATED, moment)
        return stale - {seq for seq, verdict in self.verdicts.items() if not verdict.outdated}


def in_each_bucket(
    engine: Engine,
    indexes: IndexCache,
    view: View,
    filters: Filters,
    now: int,
    history: Sequence[Message],
    read: Callable[[Scene], Found],
) -> list[Found]:
    """What `read` gives for each of the view's buckets. Filters apply before anything is cut off."""
    overrides = Overrides(engine, indexes, view, filters.as_of, now)
    found = []
    for name, views in view.by_bucket().items():
        with indexes.using(name) as slot, engine.database.read() as session:
            settings = read_settings(session)
            if (bucket := find_bucket(session, name)) is None:
                slot.index = None
                continue
            index = slot.current(session, bucket, settings)
            visible = index.visible(views, filters.as_of, now)
            overrides.hide(visible, session, bucket, index)
            seen = _filtered(session, bucket, index, visible.copy(), filters)
            in_prompt = _stored(engine, session, settings, bucket, history) if history else []
            seen[in_prompt] = False
            where = session, settings, bucket, index
            found.append(read(Scene(*where, views, filters.as_of, now, visible, seen, in_prompt)))
    return found


@contextmanager
def preparing(engine: Engine, indexes: IndexCache, view: View) -> Iterator[None]:
    """At a process's first search, load the index beside the block, which has the model to load."""
    if indexes.nbytes:
        yield
        return

    def load() -> None:
        with suppress(MnemeterError):  # the search will meet the same fault, and report it
            in_each_bucket(engine, indexes, view, Filters(), 0, (), lambda scene: None)

    (loader := Thread(target=load)).start()
    try:
        yield
    finally:
        loader.join()


def _filtered(session: Session, bucket: Bucket, index: BucketIndex, mask: Array, filters: Filters) -> Array:
    index.restrict(mask, filters)
    passing = list(fields.meeting(session, bucket, filters))
    if filters.thread is not None:
        passing.append(records.in_thread(session, bucket, filters.thread))
    for seqs in passing:
        meets = np.zeros_like(mask)
        meets[seqs] = True
        mask &= meets
    return mask


def _stored(
    engine: Engine, session: Session, settings: Settings, bucket: Bucket, messages: Sequence[Message]
) -> list[int]:
    """The turns that say what these messages do. They were stored masked, and maybe without a name."""
    texts = masked(engine, [message.text for message in messages], warn=False)
    contents = {
        settings.digest(message.role, speaker, text)
        for message, safe in zip(messages, texts, strict=True)
        for text in {safe, message.text}
        for speaker in {message.speaker, None}
    }
    return threads.holding(session, bucket, list(contents))
