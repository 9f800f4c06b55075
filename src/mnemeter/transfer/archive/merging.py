"""Writing one archived bucket into a store, inside the caller's transaction."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from mnemeter.embedding import Encoder
from mnemeter.engine import claim_embedder
from mnemeter.learn.consolidation.planning import UNLEARNED
from mnemeter.store import fields, passages, records, segments, tables, trail
from mnemeter.store.buckets import grow_bucket, lock_bucket, set_changes
from mnemeter.store.clauses import equal, of_type, present
from mnemeter.store.database import Session, all_of, any_of
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.transfer.archive.layout import TABLES, Line, to_row
from mnemeter.transfer.archive.writer import table_lines

Encoded = dict[str, list[Passage]]
"""Passages by record id."""

_FIXED = {"id", "seq", "previous", "session", "changed", "updated_at", "text", "type", "project", "digest"}
_mark = itemgetter("thread", "project", "content", "identity", "at")
_ENTRY = ("action", "at", "actor", "reason")


class Merger:
    """A record that the bucket holds keeps its place; the rest go after the bucket's last."""

    def __init__(self, session: Session, head: Line, encoder: Encoder) -> None:
        self._session, self._head, self._encoder = session, head, encoder
        self._bucket = lock_bucket(session, (head["tenant"], head["user"], head["agent"]))
        self._offset = self._bucket.size
        self._fresh = self._bucket.changes == 1 and not self._offset
        self._held: dict[int, int] = {}
        self._erased = self._erased_marks()
        self._grown = self._fresh
        self._altered = False
        self.stored = self.unchanged = 0

    def add(self, kind: str, lines: list[Line], encoded: Encoded) -> None:
        if kind == "records":
            self._add_records(lines, encoded)
            return
        if kind == "messages":
            lines = [line for line in lines if self._is_new_mark(line)]
        lines = [self._renumbered(kind, line) for line in lines]
        if kind == "audit" and not self._fresh:
            for line in lines:
                self._add_entry(line)
        elif kind == "properties" and not self._fresh:
            # How far consolidation got is true only of the source; the ledgers prevent counting twice.
            kept = (line for line in lines if not line["name"].startswith("consolidated:"))
            self._insert(kind, [self._renumbered_property(line) for line in kept])
        else:
            self._insert(kind, lines)

    def finish(self, now: int) -> None:
        session, bucket = self._session, self._bucket
        if self._grown:
            grow_bucket(session, bucket, self._head["size"])
            if self._offset:
                self._settle_keys(now)
            generation = read_settings(session).generation
            segments.pack_filled(session, bucket, generation, self._offset, bucket.size)
        if self._fresh or not (self._grown or self._altered):
            changes = max(1, self._head["changes"]) if self._fresh else bucket.changes - 1
            set_changes(session, bucket, changes)

    def _seq(self, seq: int) -> int:
        return self._held.get(seq, seq + self._offset)

    def _renumbered(self, kind: str, line: Line) -> Line:
        return line | {name: self._seq(line[name]) for name in TABLES[kind].seqs if line[name] is not None}

    def _renumbered_property(self, line: Line) -> Line:
        family, _, rest = line["name"].partition(":")
        if family == "timed" and rest.isdecimal():
            return line | {"name": f"timed:{self._seq(int(rest))}"}
        if family == "lesson":
            number = UNLEARNED if line["number"] == UNLEARNED else self._seq(line["number"])
            ledger = {str(self._seq(int(seq))): outcome for seq, outcome in line["document"].items()}
            return line | {"number": number, "document": ledger}
        return line

    def _insert(self, kind: str, lines: Sequence[Line]) -> None:
        table = TABLES[kind]
        for column in table.documents:
            for line in lines:
                absent = line[column] is None if table.columns[column] == "json" else not line[column]
                line[column] = None if absent else json.dumps(line[column], ensure_ascii=False)
        tables.insert_missing(self._session, self._bucket, kind, table.columns, lines)

    def _add_records(self, lines: list[Line], encoded: Encoded) -> None:
        session, bucket = self._session, self._bucket
        ids = session.among("id", [line["id"] for line in lines])
        held = {row.id: row for row in records.select(session, bucket, ids)}
        new = []
        for line in lines:
            if line["id"] in held:
                self._held[line["seq"]] = held[line["id"]].seq
                self._update(held[line["id"]], line)
            elif line["id"] in encoded:  # or else it was erased from this store a moment ago
                changed = line["changed"] if self._fresh else None
                new.append(self._renumbered("records", line) | {"changed": changed})
        if not new:
            return
        rows = [to_row(line) for line in new]
        settings = claim_embedder(session, self._encoder, len(encoded[rows[0].id][0].vector))
        self._insert("records", new)
        fields.insert(session, bucket, rows)
        passages.insert(session, bucket, settings.generation, [(row.seq, encoded[row.id]) for row in rows])
        self.stored += len(rows)
        self._grown = True

    def _update(self, row: Row, line: Line) -> None:
        """Of two states of a record, the later wins."""
        if line["updated_at"] <= row.updated_at:
            self.unchanged += 1
            return
        changes = {name: line[name] for name in line.keys() - _FIXED if line[name] != getattr(row, name)}
        records.update(self._session, self._bucket, row, line["updated_at"], **changes)
        self.stored += 1
        self._altered = True

    def _erased_marks(self) -> dict[object, list[int]]:
        marks = defaultdict(list)
        present = set(records.select_seqs(self._session, self._bucket))
        for line in table_lines(self._session, self._bucket, "messages"):
            if line["seq"] not in present:
                marks[_mark(line)].append(line["seq"])
        return marks

    def _is_new_mark(self, line: Line) -> bool:
        if line["seq"] in self._held:
            return False
        twins = self._erased.get(_mark(line))
        if twins and not records.by_seq(self._session, self._bucket, [self._seq(line["seq"])]):
            self._held[line["seq"]] = twins.pop(0)
            return False
        self._grown = True
        return True

    def _add_entry(self, line: Line) -> None:
        entries = tables.read(self._session, self._bucket, "audit", _ENTRY, equal(seq=line["seq"]))
        if line["seq"] >= self._offset or itemgetter(*_ENTRY)(line) not in map(tuple, entries):
            self._insert("audit", [line | {"entry": len(entries)}])

    def _settle_keys(self, now: int) -> None:
        """A key has one current value, and a thread one working state: the one written last."""
        session, bucket = self._session, self._bucket
        slotted = any_of([present("key"), all_of([of_type("working"), present("thread")])])
        rows = records.select(session, bucket, records.CURRENT, slotted)
        latest: dict[object, Row] = {}
        for row in sorted(rows, key=lambda row: (row.created_at, row.seq), reverse=True):
            winner = latest.setdefault((row.project, row.key, None if row.key else row.thread), row)
            if (winner.seq < self._offset) != (row.seq < self._offset):
                records.update(session, bucket, row, now, status="superseded", retired_at=now)
                trail.link(session, bucket, trail.EdgeRow(winner.seq, "supersedes", row.seq, 1.0, now))
                trail.audit(session, bucket, row.seq, "revise", now, reason="an import met a later value")
