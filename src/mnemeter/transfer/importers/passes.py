"""An import in two passes: check every row, then store them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from mnemeter.engine import Engine
from mnemeter.files.objects import Json
from mnemeter.files.spelled_times import parse_zone
from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.model.scope import level
from mnemeter.text.secrets import mask_json
from mnemeter.transfer.importers.editions import Editions
from mnemeter.transfer.importers.entries import Entry, Turn, read_entry
from mnemeter.transfer.importers.formats import KNOWN, File
from mnemeter.transfer.importers.loading import Loader
from mnemeter.transfer.importers.reading import Reading, Settings

_BATCH_ROWS = 500
_BATCH_CHARACTERS = 2_000_000
_FAULTS_SHOWN = 20
_PREVIEWED = 20

Progress = Callable[[str, int, int], object]


@dataclass(slots=True)
class Survey:
    reading: Reading
    notes: int = 0
    messages: int = 0
    users: set[str] = field(default_factory=set)
    formats: Counter[str] = field(default_factory=Counter)
    preview: list[Json] = field(default_factory=list)
    """The first notes and messages."""

    def add(self, entry: Entry) -> None:
        view, said = entry
        self.users.add(view.user)
        self.messages += isinstance(said, Turn)
        self.notes += not isinstance(said, Turn)
        if len(self.preview) < _PREVIEWED:
            if isinstance(said, Turn):
                shown = {"text": said.text, "role": said.role, "speaker": said.message.get("name")}
            else:
                shown = {"text": said.row.text}
            self.preview.append(mask_json(shown, set()))


def survey(files: Sequence[File], settings: Settings, progress: Progress) -> Survey:
    """Check every row without opening the store."""
    parse_zone(settings.timezone)
    settings.view.require_writable(level(settings.sensitivity))
    found, faults = Survey(Reading(settings)), list[str]()
    for source, format in files:
        found.formats[format.name] += 1
        own, read = list[str](), False
        for entry in _checked((source, format), found.reading):
            if isinstance(entry, str):
                own.append(entry)
            else:
                read = True
                found.add(entry)
                if (done := found.notes + found.messages) % _BATCH_ROWS == 0:
                    progress("Checking", done, done)
            if len(faults) + len(own) >= _FAULTS_SHOWN:
                break
        stopped = len(faults) + len(own) >= _FAULTS_SHOWN
        if own and not read and format.name in ("json", "csv"):
            own = [*own[:3], f"Nothing in {source.path} could be read as {format.name}. {KNOWN}"]
        faults += own
        if stopped:
            raise _refusal([*faults, "Later rows were not checked."])
    if faults:
        raise _refusal(faults)
    return found


def _checked(file: File, reading: Reading, now: int = 0) -> Iterator[Entry | str]:
    """Each row's entry, or what is wrong with it."""
    source, format = file
    try:
        for item in format.reader.read(source, reading):
            try:
                entry = read_entry(item, source.name, reading.settings, now)
            except InvalidInput as error:
                yield f"{getattr(item, 'place', '') or source.path}: {error}"
                continue
            if entry is None:
                reading.skip("system or blank messages")
            else:
                yield entry
    except InvalidInput as error:
        yield str(error)


def _refusal(faults: list[str]) -> InvalidInput:
    return InvalidInput("\n".join([*faults, "Nothing was stored. Correct this and import again."]))


def store(
    files: Sequence[File],
    settings: Settings,
    location: str | None,
    *,
    embedder: str | None,
    progress: Callable[[int], object],
) -> dict[str, int]:
    """How many rows were stored, how many the store already had, and how many notes were retired."""
    engine = Engine(location, embedder, None, False)
    loader, editions, reading = Loader(engine), Editions(engine, settings.view), Reading(settings)
    with closing(engine.database):
        for source, format in files:
            try:
                kept = set[int]()
                for batch in _batches((source, format), reading, engine.now()):
                    if format.document:
                        editions.sign(source, batch)
                    seqs = loader.load(source, batch)
                    kept.update(seqs if format.document else ())
                    progress(loader.stored + loader.unchanged)
                if format.document:
                    editions.replace(source, kept)
            except MnemeterError as error:
                raise type(error)(
                    f"{error}\nStopped in {source.path}: {loader.stored:,} rows were stored and "
                    f"{loader.unchanged:,} were there already. The rest were not; import again to add them."
                ) from error
    return {"stored": loader.stored, "unchanged": loader.unchanged, "retired": editions.retired}


def _batches(file: File, reading: Reading, now: int) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in _checked(file, reading, now):
        if isinstance(entry, str):  # the file changed after it was checked
            raise InvalidInput(entry)
        batch.append(entry)
        size += len(entry[1].text if isinstance(entry[1], Turn) else entry[1].row.text)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
