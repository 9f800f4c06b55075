"""Storing checked notes and messages so that importing them again adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from mnemeter.engine import Engine
from mnemeter.files.objects import Json
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.store.buckets import find_bucket
from mnemeter.store.clauses import equal
from mnemeter.transfer.importers.editions import REMOVED_FROM
from mnemeter.transfer.importers.entries import Entry, Turn
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import digest
from mnemeter.write.conversation import add_messages
from mnemeter.write.remembering import Note, Writer, save_notes


class Loader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._seen = Counter[str]()
        self._last_value: dict[str, str] = {}
        self.stored = 0
        self.unchanged = 0

    def load(self, source: Source, entries: Sequence[Entry]) -> list[int]:
        """The `seq` of each current note among them."""
        notes: dict[View, list[Note]] = defaultdict(list)
        threads: dict[tuple[View, str], list[Turn]] = defaultdict(list)
        for view, entry in entries:
            if isinstance(entry, Note):
                notes[view].append(entry)
            else:
                threads[view, entry.thread].append(entry)
        seqs = []
        for view, batch in notes.items():
            rows, new = save_notes(self._engine, view, self._not_outlived(view, batch))
            self._count(len(batch), new)
            seqs += [row.seq for row in rows]
        for (view, thread), turns in threads.items():
            for sensitivity, run in groupby(turns, lambda turn: turn.sensitivity):
                messages = [turn.message | {"id": self._identity(source, view, turn)} for turn in run]
                self._add(view, thread, sensitivity, messages)
        return seqs

    def _add(self, view: View, thread: str, sensitivity: str, messages: list[Json]) -> None:
        started = from_micros(self._engine.now())
        held = add_messages(self._engine, view, messages, thread=thread, sensitivity=sensitivity)
        self._count(len(messages), sum(record.created_at >= started for record in held))

    def _count(self, rows: int, new: int) -> None:
        self.stored += new
        self.unchanged += rows - new

    def _identity(self, source: Source, view: View, turn: Turn) -> str:
        """The second "ok" of a thread is another message than the first, and the same one next time."""
        message = turn.message
        if "id" in message:
            return str(message["id"])
        said = [message.get(name) for name in ("role", "name", "content", "tool_calls", "function_call")]
        at = message.get("at")
        marks = [at and at.timestamp(), str(message.get("metadata", {}).get("id", ""))]
        # With no time or id, equal words in another file are not known to be the same message.
        words = digest(said, marks if any(marks) else source.name)
        counted = digest(words, view.bucket, view.project, turn.thread, any(marks) and source.path)
        self._seen[counted] += 1
        return f"import-{words}-{self._seen[counted]}"

    def _not_outlived(self, view: View, notes: Sequence[Note]) -> list[Note]:
        """Leave out what was stored once and has since been superseded, retracted or has expired."""
        engine = self._engine
        turns = [self._turn_of_value(view, note) for note in notes]
        encoder = engine.encoder()
        with engine.database.read() as session:
            if (bucket := find_bucket(session, view.bucket)) is None:
                return [note for note, turn in zip(notes, turns, strict=True) if turn]
            reader = Writer(session, bucket, view, encoder, engine.now())
            return [
                note for note, turn in zip(notes, turns, strict=True) if turn and _due(reader, note, turn)
            ]

    def _turn_of_value(self, view: View, note: Note) -> int:
        """How often the note's key has changed to this value, or 0 if this row is no change."""
        row = note.row
        if row.key is None and not (row.type == "working" and row.thread):
            return 1
        slot = digest(view.bucket, view.project, row.key or [row.thread])
        value = digest(slot, row.text, row.type, row.sensitivity, row.thread, note.timed and row.at)
        value = digest(value, row.valid_from, row.valid_until)
        if self._last_value.get(slot) == value:
            return 0
        self._last_value[slot] = value
        self._seen[value] += 1
        return self._seen[value]


def _due(reader: Writer, note: Note, turn: int) -> bool:
    row = note.row
    same_time = [equal(at=row.at)] if note.timed else []
    held = sum(
        (twin.thread, twin.valid_from, twin.valid_until) == (row.thread, row.valid_from, row.valid_until)
        for twin in reader.twins(row, *same_time)
        if REMOVED_FROM not in twin.metadata
    )
    # A repeat of a current record goes through, as it may bring tags or metadata.
    return held < turn or (held == turn and reader.repeat_of(row, timed=note.timed) is not None)
