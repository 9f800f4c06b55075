"""The memories that a prompt could use: pins, corrections, hits and their neighbours."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mnemeter.context.rendering import CORRECTION, FACT, PINNED, TURN, Entry, record_entry
from mnemeter.engine import Engine
from mnemeter.model.filters import Filters
from mnemeter.model.record import MEMORY_TYPES, TYPES, Hit
from mnemeter.model.scope import View
from mnemeter.model.times import NEVER
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.overrides import Overrides
from mnemeter.store import fields, records, trail
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.text.tokens import estimate_tokens

SHARED_TYPES = tuple(name for name in MEMORY_TYPES if name != "working")
"""A working state belongs to its thread alone."""

_HITS_WITH_NEIGHBOURS = 5
_SHORT_TURN_TOKENS = 16
_LONGEST_NEIGHBOUR_TOKENS = 150
_ONLY_A_QUESTION = re.compile(r"[^.!\u3002]*[?\uff1f]")


def gather(
    engine: Engine, indexes: IndexCache, view: View, hits: Sequence[Hit], most_pins: int
) -> tuple[list[Entry], list[Entry]]:
    """Pins and corrections, newest first; and the hits in their order, each followed by its neighbours."""
    now = engine.now()
    overrides = Overrides(engine, indexes, view, None, now)
    pins: list[Entry] = []
    found: dict[int, list[Entry]] = {}
    for name, views in view.by_bucket().items():
        with indexes.using(name) as slot, engine.database.read() as session:
            if (bucket := find_bucket(session, name)) is None:
                continue
            index = slot.current(session, bucket, read_settings(session))
            seen = index.visible(views, None, now)
            index.restrict(seen, Filters(types=SHARED_TYPES))
            overrides.hide(seen, session, bucket, index)
            reader = _Reader(session, bucket, index, seen, now)
            pins += reader.pins(most_pins)
            found |= reader.around(hits)
    return pins, [entry for rank in sorted(found) for entry in found[rank]]


@dataclass(frozen=True, slots=True)
class _Reader:
    session: Session
    bucket: Bucket
    index: BucketIndex
    seen: Array
    now: int

    def pins(self, most: int) -> list[Entry]:
        # The index gives a pinned record an endless half-life, which saves a scan of the table.
        wanted = self.index.records.half_life >= np.float32(NEVER)
        for seqs in fields.meeting(self.session, self.bucket, Filters(tags=(CORRECTION,))):
            wanted[seqs] = True
        rows = self._usable(np.flatnonzero(wanted & self.seen)[-most:].tolist())
        return [
            self._entry(row, row.text, PINNED)
            for _, row in sorted(rows.items(), reverse=True)
            if row.pinned or CORRECTION in row.tags
        ]

    def around(self, hits: Sequence[Hit]) -> dict[int, list[Entry]]:
        """By rank, the entries for those hits that are in this bucket."""
        named = self.session.among("id", [hit.id for hit in hits])
        seqs = records.select_seqs(self.session, self.bucket, named) if hits else []
        rows = {row.id: row for row in self._usable(seqs).values()}
        found = {}
        for rank, hit in enumerate(hits):
            if row := rows.get(hit.id):
                near = self._neighbours(row) if rank < _HITS_WITH_NEIGHBOURS else []
                found[rank] = [self._entry(row, hit.text), *(self._entry(one, one.text) for one in near)]
        return found

    def _neighbours(self, row: Row) -> list[Row]:
        """A bare question needs its answer, and a short reply what it replies to."""
        if row.type != "episodic":
            return []
        if _ONLY_A_QUESTION.fullmatch(row.text.strip()):
            seq = int(self.index.records.next[row.seq])
        elif estimate_tokens(row.text) <= _SHORT_TURN_TOKENS:
            seq = int(self.index.records.previous[row.seq])
        else:
            return []
        near = self._usable([seq] if seq >= 0 else []).values()
        return [one for one in near if estimate_tokens(one.text) <= _LONGEST_NEIGHBOUR_TOKENS]

    def _usable(self, seqs: Sequence[int]) -> dict[int, Row]:
        """The visible rows, without the source of a withdrawn fact or the assistant's echo of it."""
        if not (visible := [seq for seq in seqs if self.seen[seq]]):
            return {}
        rows = records.by_seq(self.session, self.bucket, visible)
        turns = [seq for seq, row in rows.items() if row.type == "episodic"]
        prompts = {seq: rows[seq].previous for seq in turns if rows[seq].role == "assistant"}
        stale = self._withdrawn([*turns, *(seq for seq in prompts.values() if seq is not None)])
        return {seq: row for seq, row in rows.items() if seq not in stale and prompts.get(seq) not in stale}

    def _withdrawn(self, turns: Sequence[int]) -> set[int]:
        """Stricter than `Hit.outdated`: one withdrawn fact is enough, whatever else cites the turn."""
        if not turns:
            return set()
        edges = trail.edges_at(self.session, self.bucket, "target", turns, [trail.EVIDENCE])
        state, fact = self.index.records, TYPES.index("semantic")
        retired = {e.target for e in edges if state.type[e.source] == fact and not state.current[e.source]}
        return retired | trail.marked(self.session, self.bucket, turns, trail.OUTDATED, NEVER)

    def _entry(self, row: Row, text: str, section: str | None = None) -> Entry:
        section = section or (TURN if row.type == "episodic" else FACT)
        return record_entry(section, row.to_record(self.bucket.name, self.now), text, row.seq)
