"""Plain text, read as a log: a note for each paragraph or list item."""

from collections.abc import Iterator

from mnemeter.transfer.importers.front_matter import as_metadata, split_front_matter
from mnemeter.transfer.importers.prose import prose_notes
from mnemeter.transfer.importers.reading import Item, Noted, Reading
from mnemeter.transfer.importers.sources import Source


def recognises(source: Source) -> bool:
    return source.kind == "text"


def read(source: Source, reading: Reading) -> Iterator[Item]:
    properties, body = split_front_matter(source.text())
    metadata = as_metadata(properties) | {"source": source.name}
    for line, text in prose_notes(body):
        yield Noted({"text": text, "metadata": metadata}, f"{source.path}, line {line}")
