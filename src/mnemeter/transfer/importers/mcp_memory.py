"""The graph of the reference MCP memory server: its file, or what `read_graph` returns."""

from collections.abc import Iterator

from mnemeter.files.objects import Json
from mnemeter.transfer.importers.reading import Item, Noted, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, label, objects, storable, texts, words


def recognises(source: Source) -> bool:
    records = (record for sample in source.samples for record in _unwrapped(sample))
    return any(
        record.keys() >= {"name", "entityType"} or record.keys() >= {"from", "to", "relationType"}
        for record in records
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for record in (record for each in source.records() for record in _unwrapped(as_object(each))):
        start, relation, end = (as_text(record.get(field)) for field in ("from", "relationType", "to"))
        if start and relation and end:
            yield Noted(
                {"text": storable(f"{start} {words(relation)} {end}"), "metadata": {"entity": label(start)}}
            )
        elif (name := as_text(record.get("name")).strip()) and record.get("type", "entity") == "entity":
            kind = as_text(record.get("entityType")).strip()
            observations = [f"{name}: {text.strip()}" for text in texts(record.get("observations"))]
            for text in (f"{name} ({kind})" if kind else name, *observations):
                yield Noted({"text": storable(text), "metadata": {"entity": label(name)}})
        else:
            reading.skip("records of an unknown kind")


def _unwrapped(record: Json) -> list[Json]:
    if "type" in record or record.keys().isdisjoint(("entities", "relations")):
        return [record]
    return objects(record.get("entities")) + objects(record.get("relations"))
