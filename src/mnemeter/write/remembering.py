"""Saving one memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mnemeter.embedding import Encoder
from mnemeter.engine import Engine
from mnemeter.engine.lookup import readable
from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import MEMORY_TYPES, Record
from mnemeter.model.scope import SENSITIVITIES, View, level
from mnemeter.model.times import from_micros
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.clauses import equal, of_type
from mnemeter.store.database import Clause, Session, all_of, any_of
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.write.drafts import DECAY_COLUMNS, FIELDS, draft_row
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.masking import masked_all


@dataclass(frozen=True, slots=True)
class Writer:
    """A write transaction with the view's bucket locked."""

    session: Session
    bucket: Bucket
    view: View
    encoder: Encoder
    now: int

    def store(self, row: Row, passages: Sequence[Passage]) -> Row:
        """Store a row, superseding what held its key or was its thread's working state."""
        session, bucket, now = self.session, self.bucket, self.now
        row.digest = self._digest(row)
        replaced = self._slot_holders(row)
        store_rows(session, bucket, self.encoder, [row], [passages], now)
        for old in replaced:
            reason = "a new value for its key" if row.key and old.key == row.key else "a new working state"
            records.update(session, bucket, old, now, status="superseded", retired_at=now)
            trail.link(session, bucket, trail.EdgeRow(row.seq, "supersedes", old.seq, 1.0, now))
            trail.audit(session, bucket, old.seq, "revise", now, reason=reason, cause=row.id)
        return row

    def repeat_of(self, row: Row, *, timed: bool = False) -> Row | None:
        """The current record that says the same as `row` and, if `timed`, at the same time."""
        same_time = [equal(at=row.at)] if timed else []
        twins = self.twins(row, records.CURRENT, *same_time)
        return next((twin for twin in twins if _same(twin, row, self.now)), None)

    def twins(self, row: Row, *clauses: Clause) -> list[Row]:
        """The records with the row's text, project, type, key and sensitivity."""
        # Learning and imports can raise a record's sensitivity, and leave its digest as it was.
        alike = equal(digest=self._digest(row), sensitivity=row.sensitivity)
        return records.select(self.session, self.bucket, alike, *clauses)

    def absorb(self, stored: Row, repeat: Row, *also: str) -> Row:
        """What a repeat adds must not be lost. `also` names columns to take from it as they are."""
        known = [(source.get("kind"), source.get("ref")) for source in stored.provenance]
        sources = [source for source in repeat.provenance if (source["kind"], source.get("ref")) not in known]
        wanted = {
            "tags": checks.tags(dict.fromkeys(stored.tags + repeat.tags).keys()),
            "metadata": checks.metadata(stored.metadata | repeat.metadata),
            "pinned": stored.pinned or repeat.pinned,
            "expires": stored.expires if repeat.expires is None else repeat.expires,
            "payload": stored.payload | repeat.payload,
            "provenance": stored.provenance + sources,
        } | {name: getattr(repeat, name) for name in also}
        if changes := {name: value for name, value in wanted.items() if getattr(stored, name) != value}:
            records.update(self.session, self.bucket, stored, self.now, **changes)
        return stored

    def _digest(self, row: Row) -> int:
        return read_settings(self.session).digest(row.text, row.project, row.type, row.key, row.sensitivity)

    def _slot_holders(self, row: Row) -> list[Row]:
        slots = [] if row.key is None else [equal(key=row.key)]
        if row.type == "working" and row.thread is not None:
            slots.append(all_of([equal(thread=row.thread), of_type("working")]))
        if not slots:
            return []
        here = equal(project=row.project)
        holders = records.select(self.session, self.bucket, any_of(slots), here, records.CURRENT)
        if not all(self.view.sees(holder.project, holder.sensitivity) for holder in holders):
            slot = "thread's state" if row.key is None else "key"
            raise Conflict(
                f"This view cannot write that {slot}; use another, or a view with more sensitivity."
            )
        return holders


@dataclass(frozen=True, slots=True)
class Note:
    """`remember`'s arguments, and the row that checking them gave."""

    row: Row
    fields: Mapping[str, Any]

    @property
    def timed(self) -> bool:
        return self.fields.get("at") is not None


class _NotEncoded(Exception):
    """A note that looked like a repeat has to be stored after all."""


def draft_note(view: View, now: int, note: object) -> Note:
    if not isinstance(note, Mapping) or "text" not in note:
        raise InvalidInput('A note must be a dict with a text, like {"text": "Likes tea"}.')
    fields = {name: value for name, value in note.items() if name not in ("text", "evidence")}
    # A draft reads None as omitted, but here a missing sensitivity must not quietly become "low".
    level(fields.get("sensitivity", "low"))
    checks.choice(fields.get("type", "semantic"), "type", MEMORY_TYPES)
    checks.number(fields.get("confidence", 1), "confidence", 0, 1)
    checks.flag(fields.get("pinned", False), "pinned")
    for name in fields:
        checks.choice(name, "A field", tuple(FIELDS))
    return Note(draft_row(view, now, note["text"], **fields), note)


def remember(engine: Engine, view: View, text: object, **fields: Any) -> Record:
    (note,) = _masked(engine, [draft_note(view, engine.now(), {"text": text, **fields})])
    encoder = engine.encoder()
    (passages,) = encode_rows(encoder, [note.row])
    with engine.database.write() as session:
        writer = Writer(session, lock_bucket(session, view.bucket), view, encoder, engine.now())
        row = _save(writer, note, passages)
    return row.to_record(view.bucket, writer.now)


def remember_many(engine: Engine, view: View, notes: object) -> list[Record]:
    now, drafts = engine.now(), []
    for position, note in enumerate(checks.items(notes, "notes", limits.MESSAGES)):
        try:
            drafts.append(draft_note(view, now, note))
        except InvalidInput as error:
            raise InvalidInput(f"notes[{position}]: {error} No note was stored.") from None
    rows, _ = save_notes(engine, view, drafts)
    return [row.to_record(view.bucket, engine.now()) for row in rows]


def save_notes(engine: Engine, view: View, notes: Sequence[Note]) -> tuple[list[Row], int]:
    """Each note's row as the one transaction leaves it, and how many rows are new."""
    if not notes:
        return [], 0
    notes = _masked(engine, notes)
    encoder = engine.encoder()
    # Passages depend on nothing but the text and its time.
    encoded: dict[tuple[str, int], list[Passage]] = {}
    while True:
        wanted = {(row.text, row.at): row for row in _likely_new(engine, view, notes)}
        missing = {said: row for said, row in wanted.items() if said not in encoded}
        encoded.update(zip(missing, encode_rows(encoder, list(missing.values())), strict=True))
        try:
            with engine.database.write() as session:
                bucket = lock_bucket(session, view.bucket)
                writer, size = Writer(session, bucket, view, encoder, engine.now()), bucket.size
                seqs = [_save(writer, note, encoded.get((note.row.text, note.row.at))).seq for note in notes]
                stored = records.by_seq(session, bucket, seqs)
                return [stored[seq] for seq in seqs], bucket.size - size
        except _NotEncoded:
            continue  # another writer retired a repeat; encode it outside the lock


def _masked(engine: Engine, notes: Sequence[Note]) -> list[Note]:
    rows = masked_all(engine, [note.row for note in notes])
    return [replace(note, row=row) for note, row in zip(notes, rows, strict=True)]


def _likely_new(engine: Engine, view: View, notes: Sequence[Note]) -> list[Row]:
    """The rows that repeat nothing stored, or whose twin an earlier one of them may supersede."""
    encoder = engine.encoder()
    with engine.database.read() as session:
        if (bucket := find_bucket(session, view.bucket)) is None:
            return [note.row for note in notes]
        reader = Writer(session, bucket, view, encoder, engine.now())
        new, keys, working = [], set[str | None](), False
        for note in notes:
            row = note.row
            unsettled = (row.key is not None and row.key in keys) or (working and row.type == "working")
            if unsettled or reader.repeat_of(row, timed=note.timed) is None:
                new.append(row)
                keys.add(row.key)
                working |= row.type == "working"
        return new


def _save(writer: Writer, note: Note, passages: Sequence[Passage] | None) -> Row:
    row = replace(note.row, provenance=list(note.row.provenance))  # a retry needs the draft as it was
    cited = cite(writer.session, writer.view, row, note.fields.get("evidence"))
    if repeat := writer.repeat_of(row, timed=note.timed):
        row = writer.absorb(repeat, row, *(() if note.fields.get("decay") is None else DECAY_COLUMNS))
    elif passages is None:
        raise _NotEncoded
    else:
        writer.store(row, passages)
    edges = (trail.EdgeRow(row.seq, "derived_from", source.seq, 1.0, writer.now) for source in cited)
    trail.link(writer.session, writer.bucket, *(edge for edge in edges if edge.target != row.seq))
    return row


def cite(session: Session, view: View, row: Row, evidence: object) -> list[Row]:
    """The records that `evidence` names, which join the provenance of a row not yet stored."""
    ids = [] if evidence is None else checks.items(evidence, "evidence", limits.K)
    cited = []
    for id in dict.fromkeys(checks.label(id, "An id in evidence") for id in ids):
        bucket, source = readable(session, view, id)
        if bucket.name != view.bucket or source.project not in ("", row.project):
            raise InvalidInput(
                f"{id} is in another scope; save the memory there, or leave that evidence out."
            )
        if source.sensitivity > row.sensitivity:
            needed = SENSITIVITIES[source.sensitivity]
            raise InvalidInput(
                f"{id} is {needed}, so what cites it must be too; set sensitivity to {needed}."
            )
        kind = "event" if source.type == "episodic" else "observation"
        row.provenance.append({"kind": kind, "ref": id, "timestamp": from_micros(source.at).isoformat()})
        cited.append(source)
    return cited


def _same(stored: Row, row: Row, now: int) -> bool:
    """A repeat may add to a payload or leave parts out, but may contradict nothing."""
    window = (row.valid_from, row.valid_until)
    if window == (None, None):
        holds = stored.in_force(now)
    else:
        holds = window == (stored.valid_from, stored.valid_until) and (stored.expires or now + 1) > now
    if row.type == "working":
        agrees = stored.payload == row.payload
    else:
        agrees = all(stored.payload.get(name, value) == value for name, value in row.payload.items())
    return holds and agrees and (stored.text, stored.thread) == (row.text, row.thread)
