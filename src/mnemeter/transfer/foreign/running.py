"""An import in two passes: check every row, then store them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from mnemeter.engine import Engine
from mnemeter.files.times import parse_zone
from mnemeter.lifecycle.remembering import Note
from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.model.scope import level
from mnemeter.transfer.foreign.entries import Entry, Settings, read_entry
from mnemeter.transfer.foreign.loading import Loader
from mnemeter.transfer.foreign.sources import Source, source_rows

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
