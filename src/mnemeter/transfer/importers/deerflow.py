"""DeerFlow's memory.json: six summaries and a list of facts."""

from collections.abc import Iterator

from mnemeter.files.objects import field_name
from mnemeter.transfer.importers.reading import Item, Noted, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, label, moment, objects, storable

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
    zone = reading.settings.timezone
    for top in map(as_object, source.records()):
        notes = [
            {"text": section.get("summary"), "at": moment(section.get("updatedAt"), zone)}
            | {"tags": [label(field_name(name))]}
            for part in _PARTS
            for name, value in as_object(top.get(part)).items()
            if (section := as_object(value))
        ]
        for fact in objects(top.get("facts")):
            category, confidence = label(fact.get("category")), fact.get("confidence")
            note = {"text": fact.get("content"), "at": moment(fact.get("createdAt"), zone)}
            note |= {
                "tags": [category] if category else [],
                "confidence": 1 if confidence is None else confidence,
            }
            notes.append(note)
        for note in notes:
            if text := as_text(note["text"]).strip():
                yield Noted(note | {"text": storable(text)})
            else:
                reading.skip("empty summaries and facts")
