"""An import in two passes: check every row, then store them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby

from mnemeter.engine import Engine
from mnemeter.files.objects import Json
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.model.scope import View, level
from mnemeter.model.times import from_micros
from mnemeter.store.buckets import find_bucket
from mnemeter.store.clauses import equal
from mnemeter.transfer.importers.entries import Entry, Settings, Turn, read_entry
from mnemeter.transfer.importers.sources import Source, source_rows
from mnemeter.write.conversation import add_messages
from mnemeter.write.remembering import Note, Writer, save_notes

_BATCH_ROWS = 500
_BATCH_CHARACTERS = 2_000_000
_FAULTS_SHOWN = 20

Progress = Callable[[str, int, int], object]


@dataclass(frozen=True, slots=True)
class Survey:
    notes: int
    messages: int
    skipped: int
    """System messages and blank ones."""
    users: list[str]


def survey(sources: Sequence[Source], settings: Settings, progress: Progress) -> Survey:
    """Check every row without opening the store."""
    parse_zone(settings.timezone)
    settings.view.require_writable(level(settings.sensitivity))
    kinds, users, faults = Counter[str](), set[str](), list[str]()
    for source in sources:
        for entry in _checked(source, settings):
            if isinstance(entry, str):
                faults.append(entry)
            elif entry is None:
                kinds["skipped"] += 1
            else:
                kinds["notes" if isinstance(entry[1], Note) else "messages"] += 1
                users.add(entry[0].user)
                if kinds.total() % _BATCH_ROWS == 0:
                    progress("Checking", kinds.total(), kinds.total())
            if len(faults) == _FAULTS_SHOWN:
                raise _refusal([*faults, "Later rows were not checked."])
    if faults:
        raise _refusal(faults)
    return Survey(kinds["notes"], kinds["messages"], kinds["skipped"], sorted(users - {""}))


def _checked(source: Source, settings: Settings, now: int = 0) -> Iterator[Entry | str | None]:
    """Each row's entry, or what is wrong with it."""
    try:
        for place, row in source_rows(source, settings.format, settings.text_columns):
            try:
                yield read_entry(row, source.name, settings, now)
            except InvalidInput as error:
                yield f"{place}: {error}"
    except InvalidInput as error:
        yield str(error)


def _refusal(faults: list[str]) -> InvalidInput:
    return InvalidInput("\n".join([*faults, "Nothing was stored. Correct this and import again."]))


def store(
    sources: Sequence[Source],
    settings: Settings,
    location: str | None,
    *,
    embedder: str | None,
    progress: Callable[[int], object],
) -> tuple[int, int]:
    """How many rows were stored, and how many the store already had."""
    engine = Engine(location, embedder, None, False)
    loader = Loader(engine)
    with closing(engine.database):
        for source in sources:
            try:
                for batch in _batches(source, settings, engine.now()):
                    loader.load(source, batch)
                    progress(loader.stored + loader.unchanged)
            except MnemeterError as error:
                raise type(error)(
                    f"{error}\nStopped in {source.path}: {loader.stored:,} rows were stored and "
                    f"{loader.unchanged:,} were there already. The rest were not; import again to add them."
                ) from error
    return loader.stored, loader.unchanged


def _batches(source: Source, settings: Settings, now: int) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in _checked(source, settings, now):
        if isinstance(entry, str):  # the file changed after it was checked
            raise InvalidInput(entry)
        if entry is None:
            continue
        batch.append(entry)
        size += len(entry[1].row.text if isinstance(entry[1], Note) else str(entry[1].message["content"]))
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


class Loader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._seen = Counter[str]()
        self._last_value: dict[str, str] = {}
        self.stored = 0
        self.unchanged = 0

    def load(self, source: Source, entries: Sequence[Entry]) -> None:
        notes: dict[View, list[Note]] = defaultdict(list)
        threads: dict[tuple[View, str], list[Turn]] = defaultdict(list)
        for view, entry in entries:
            if isinstance(entry, Note):
                notes[view].append(entry)
            else:
                threads[view, entry.thread].append(entry)
        for view, batch in notes.items():
            self._count(len(batch), save_notes(self._engine, view, self._not_outlived(view, batch))[1])
        for (view, thread), turns in threads.items():
            for sensitivity, run in groupby(turns, lambda turn: turn.sensitivity):
                messages = [turn.message | {"id": self._identity(source, view, turn)} for turn in run]
                self._add(view, thread, sensitivity, messages)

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
        said = [message.get(name) for name in ("role", "name", "content", "tool_calls", "function_call")]
        marks = [message["at"] and message["at"].timestamp(), str(message["metadata"].get("id", ""))]
        # With no time or id, equal words in another file are not known to be the same message.
        digest = _digest(said, marks if any(marks) else source.name)
        counted = _digest(digest, view.bucket, view.project, turn.thread, any(marks) and source.path)
        self._seen[counted] += 1
        return f"import-{digest}-{self._seen[counted]}"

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
        slot = _digest(view.bucket, view.project, row.key or [row.thread])
        value = _digest(slot, row.text, row.type, row.sensitivity, row.thread, note.timed and row.at)
        value = _digest(value, row.valid_from, row.valid_until)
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
    )
    # A repeat of a current record goes through, as it may bring tags or metadata.
    return held < turn or (held == turn and reader.repeat_of(row, timed=note.timed) is not None)


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=12).hexdigest()
