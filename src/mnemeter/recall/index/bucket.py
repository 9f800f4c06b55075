"""One bucket as arrays in memory: a disposable cache that catches up with the database."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.model.columns import Columns
from mnemeter.model.filters import Filters
from mnemeter.model.record import MEMORY_TYPES, TYPES
from mnemeter.model.scope import HIGHEST, View
from mnemeter.model.signs import Signs
from mnemeter.model.times import NEVER
from mnemeter.recall.index.postings import Postings, Run
from mnemeter.recall.index.typical import Typical
from mnemeter.standing.change import Changes, Pool
from mnemeter.standing.table import Statements
from mnemeter.store import segments
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.passages import PARTS, first_terms, token_signs
from mnemeter.store.records import keys_by_seq
from mnemeter.store.segments import FACT_TYPE, RECORD_TYPE, Segment
from mnemeter.store.status import Verdict, verdicts
from mnemeter.text.terms import name_words

_RECORD_FIELDS = [name for name in RECORD_TYPE.names or () if name not in ("seq", "expires", "valid_until")]
_TOKENS_KEPT = 4096
_FACT_FIELDS = list(FACT_TYPE.names or ())


class BucketIndex:
    """A record's row is its `seq`; an erased record leaves a row that is not `stored`."""

    def __init__(self, bucket_id: int, generation: int, dimensions: int) -> None:
        self.identity = bucket_id, generation
        self.changes = 0
        self.records = Columns(
            {name: RECORD_TYPE[name] for name in _RECORD_FIELDS}
            | {"stored": "?", "current": "?", "timed": "?", "next": "i4", "first_passage": "i4"}
            | {"passages": "i4", "length": "f4", "ends": "i8"},
            spare=0.03,
        )
        self.passages = Columns(
            {name: FACT_TYPE[name] for name in _FACT_FIELDS}
            | {"record": "i4", "length": "f4", "term_sum": "u4"}
            | {"vector": np.dtype(("i1", (dimensions,)))}
        )
        self.signs = Signs(dimensions)
        self.postings = Postings()
        self.statements = Statements()
        self._pool: Pool | None = None
        self._typical: Typical | None = None
        self._tokens: dict[int, bytes] = {}
        self.projects = {"": 0}
        self.speakers = {"": 0}
        self.speakers_by_word: dict[str, list[int]] = {}
        self.has_keys = False
        self._keys = Columns({"hash": "i8"})
        self._verdicts: list[Verdict] | None = None
        self._types: set[int] = set()
        self._now = 0  # of the recall that holds the index

    @property
    def nbytes(self) -> int:
        parts = self.records, self.passages, self.signs, self.postings, self.statements, self._keys
        tokens = min(self.passages.size, _TOKENS_KEPT) * 4 * self.passages.vector.shape[1]  # about
        return int(sum(part.nbytes for part in parts) + tokens)

    def catch_up(self, session: Session, bucket: Bucket) -> None:
        if bucket.changes == self.changes:
            return
        known = self.records.size
        self.records.resize(bucket.size)
        self.passages.reserve(self.passages.size + bucket.size - known)
        self.statements.reserve(self.statements.size + bucket.size - known)
        self.postings.extend(map(self._append, segments.load(session, bucket, self.identity[1], known)))
        self.signs.put(self.passages.vector, self.signs.size, self.passages.size)
        if len(states := segments.changed_states(session, bucket, self.changes)):
            self._set_states(states["seq"], states)
            self._follow_tags(session, bucket, states["seq"][states["seq"] < known].tolist())
        if known:
            self._drop(segments.erased_since(session, bucket, self.changes))
        self.changes, self._verdicts, self._typical = bucket.changes, None, None

    def verdicts(self, session: Session, bucket: Bucket, as_of: int | None) -> dict[int, Verdict]:
        """The caller's last word on each record that `mark_outdated` was called for."""
        if self._verdicts is None:
            self._verdicts = verdicts(session, bucket)
        return {one.seq: one for one in self._verdicts if as_of is None or one.at <= as_of}

    def visible(self, views: Sequence[View], as_of: int | None, now: int) -> NDArray[np.bool_]:
        """The records that any of the views may see, and that were current at `as_of` or are now."""
        records, self._now = self.records, now
        if as_of is None:
            mask = records.current.copy()
        else:
            mask = records.stored & (records.created_at <= as_of) & (records.retired_at > as_of)
        if records.timed.any():
            moment = now if as_of is None else as_of
            timed = np.flatnonzero(records.timed)
            mask[timed] &= (records.valid_from[timed] <= moment) & (moment < records.ends[timed])
        seen = [self._seen_by(view) for view in views]
        if all(part is not None for part in seen):
            mask &= np.logical_or.reduce(np.array(seen))
        return mask

    def changes_among(self, visible: NDArray[np.bool_]) -> Changes:
        if self._pool is None or not np.array_equal(self._pool.visible, visible):
            self._pool = Pool(self.statements, visible, self._pool)
        return Changes(self.statements, self.records, self._pool)

    def typical_of(self, seen: NDArray[np.bool_]) -> Typical:
        if self._typical is None or not np.array_equal(self._typical.seen, seen):
            self._typical = Typical(self.passages, seen)
        return self._typical

    def token_signs(self, session: Session, bucket: Bucket, rows: NDArray[Any]) -> list[bytes]:
        """Of these passages. They are too large to keep all, but a conversation returns to the same few."""
        if len(self._tokens) > _TOKENS_KEPT:
            self._tokens = {}
        seqs = self.passages.record[rows].astype(np.int64)
        numbers = (seqs * PARTS + rows - self.records.first_passage[seqs]).tolist()
        if unread := [number for number in numbers if number not in self._tokens]:
            self._tokens |= token_signs(session, bucket, self.identity[1], unread)
        return list(map(self._tokens.__getitem__, numbers))

    def restrict(self, mask: NDArray[np.bool_], filters: Filters) -> None:
        """Clear from `mask` the records of other types or times."""
        for code in self._types:
            if TYPES[code] not in (MEMORY_TYPES if filters.types is None else filters.types):
                mask &= self.records.type != code
        if filters.since is not None:
            mask &= self.records.at >= filters.since
        if filters.until is not None:
            mask &= self.records.at <= filters.until

    def key_hashes(self, session: Session, bucket: Bucket) -> NDArray[Any]:
        """A 64-bit hash of each `keyed` record's key. Read on demand, since most views never compare keys."""
        known = self._keys.size
        unread = np.flatnonzero(self.records.keyed[known:]) + known
        keys = keys_by_seq(session, bucket, unread.tolist()) if len(unread) else {}
        self._keys.resize(self.records.size)
        self._keys.hash[list(keys)] = [hash(key) for key in keys.values()]
        return self._keys.hash

    def feedback(self, seqs: NDArray[Any]) -> NDArray[Any]:
        """What is left of these records' feedback, from -1 to 1, at the time given to `visible`."""
        records = self.records
        halvings = np.maximum(self._now - records.anchored_at[seqs], 0) / records.half_life[seqs]
        faded: NDArray[Any] = records.feedback[seqs] * np.exp2(-halvings)
        return faded

    def _seen_by(self, view: View) -> NDArray[np.bool_] | None:
        """`View.sees` over the arrays; None when it sees everything."""
        mask = None
        if not view.all_projects and self.projects.keys() - {"", view.project}:
            mask = (self.records.project == 0) | (self.records.project == self.projects.get(view.project, 0))
        if view.max_level < HIGHEST:
            allowed = self.records.sensitivity <= view.max_level
            mask = allowed if mask is None else mask & allowed
        return mask

    def _append(self, segment: Segment) -> Run:
        records, passages = self.records, self.passages
        seqs = segment.records["seq"].astype(np.int64)
        # A slice is several times as quick, and only an erasure leaves a gap.
        rows = slice(seqs[0], seqs[-1] + 1) if seqs[-1] - seqs[0] < len(seqs) else seqs
        self._set_states(rows, segment.records)
        self.has_keys |= bool(segment.records["keyed"].any())
        self._types.update(segment.records["type"].tobytes())
        known_speakers = len(self.speakers)
        for column, codes in (("project", self.projects), ("speaker", self.speakers)):
            local = segment.records[column]
            table = np.zeros(len(segment.names), np.int32)
            for number in np.bincount(local).nonzero()[0].tolist():
                table[number] = codes.setdefault(segment.names[number], len(codes))
            getattr(records, column)[rows] = table.take(local)
        for name in islice(reversed(self.speakers), len(self.speakers) - known_speakers):
            for word in name_words(name):
                self.speakers_by_word.setdefault(word, []).append(self.speakers[name])
        records.next[rows] = -1
        self.statements.append(segment.staters, segment.statements)
        previous = segment.records["previous"]
        records.next[previous[previous >= 0]] = seqs[previous >= 0]

        first = passages.size
        passages.resize(first + len(segment.owners))
        for name in _FACT_FIELDS:
            getattr(passages, name)[first:] = segment.facts[name]
        passages.record[first:] = segment.owners
        passages.length[first:] = segment.lengths
        offsets, terms = segment.lengths.cumsum() - segment.lengths, segment.terms
        filled = segment.lengths.nonzero()[0]
        passages.term_sum[first + filled] = np.add.reduceat(terms, offsets[filled], dtype=np.uint32)
        passages.vector[first:] = segment.vectors

        starts = segment.owners.searchsorted(seqs)
        records.first_passage[rows] = first + starts
        records.passages[rows] = np.append(starts[1:], len(segment.owners)) - starts
        records.length[rows] = np.add.reduceat(segment.lengths, starts)
        return Run(first, segment.lengths.copy(), segment.terms.copy())  # views would hold the whole segment

    def _follow_tags(self, session: Session, bucket: Bucket, seqs: list[int]) -> None:
        """New tags change a first passage's terms. Those are hashes, so their sum tells whether they did."""
        passages, changed = self.passages, []
        for seq, packed in first_terms(session, bucket, self.identity[1], seqs).items() if seqs else ():
            first, terms = int(self.records.first_passage[seq]), np.frombuffer(packed, "<u4")
            if (term_sum := terms.sum(dtype=np.uint32)) != passages.term_sum[first]:
                self.records.length[seq] += len(terms) - passages.length[first]
                passages.length[first], passages.term_sum[first] = len(terms), term_sum
                changed.append(Run(first, np.array([len(terms)]), terms))
        if changed:
            self.postings.replace(changed)

    def _set_states(self, rows: slice | NDArray[Any], states: NDArray[Any]) -> None:
        records = self.records
        for name in set(_RECORD_FIELDS).intersection(states.dtype.names or ()):
            getattr(records, name)[rows] = states[name]
        records.stored[rows] = True
        records.current[rows] = records.retired_at[rows] == NEVER
        ends = records.ends[rows] = np.minimum(states["expires"], states["valid_until"])
        records.timed[rows] = (ends != NEVER) | (records.valid_from[rows] != -NEVER)

    def _drop(self, seqs: Sequence[int]) -> None:
        records = self.records
        for seq in seqs:
            own = slice(records.first_passage[seq], records.first_passage[seq] + records.passages[seq])
            self.passages.vector[own] = 0
            self.signs.put(self.passages.vector, own.start, own.stop)
            self._tokens = {}
            self.statements.wipe(seq)
            self._pool = None
            records.stored[seq] = records.current[seq] = False
