"""DeerFlow's memory.json: six summaries and a list of facts."""

from collections.abc import Iterator

from mnemeter.files.objects import Json, field_name
from mnemeter.transfer.importers.reading import Columns, Item, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, label, objects, storable

_PARTS = ("user", "history")


def recognises(source: Source) -> bool:
    return any(
        top.keys() >= {"facts", "lastUpdated"}
        or any(
            as_object(section).keys() >= {"summary", "updatedAt"}
            for part in _PARTS
            for section in as_object(top.get(part)).values()
        )
        for top in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for top in map(as_object, source.records()):
        for place, said, fields in _notes(top):
            if text := as_text(said).strip():
                fields[reading.settings.text_columns[0]] = storable(text)
                yield Columns(f"{source.path}, {place}", fields)
            else:
                reading.skip("empty summaries and facts")


def _notes(top: Json) -> Iterator[tuple[str, object, Json]]:
    """A correction's `sourceError` is false, so it stays out."""
    for part in _PARTS:
        for name, value in as_object(top.get(part)).items():
            section = as_object(value)
            yield name, section.get("summary"), {"at": section.get("updatedAt"), "tags": [field_name(name)]}
    for number, fact in enumerate(objects(top.get("facts")), 1):
        fields = {"at": fact.get("createdAt"), "confidence": fact.get("confidence")}
        yield f"fact {number}", fact.get("content"), fields | {"tags": [label(fact.get("category"))]}
