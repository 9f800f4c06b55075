"""The facts ("edges") that Zep and Graphiti return, each with the time for which it held."""

from collections.abc import Iterator

from mnemeter.files.objects import Json, folded
from mnemeter.files.spelled_times import parse_stamp
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.reading import Columns, Item, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_list, as_object, as_text, label, objects, storable

_LISTS = ("edges", "facts")
_OWN_FIELDS = ("valid_at", "invalid_at", "expired_at", "source_node_uuid")
_KEPT = ("created_at", "name", "group_id", "user_id", "agent_id", "tags")


def recognises(source: Source) -> bool:
    return any(
        _is_edge(top)
        or any("fact" in edge for name in _LISTS for edge in objects(top.get(name)))
        or any(node.keys() >= {"uuid", "labels", "summary"} for node in objects(top.get("nodes")))
        or any(each.keys() >= {"uuid", "content"} for each in objects(top.get("episodes")))
        for top in map(folded, source.samples)
    )


def _is_edge(record: Json) -> bool:
    named = record.keys() >= {"uuid", "name", "created_at"}
    return "fact" in record and (named or not record.keys().isdisjoint(_OWN_FIELDS))


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for number, edge in enumerate(_edges(source, reading), 1):
        place, zone = f"{source.path}, fact {number}", reading.settings.timezone
        try:
            start = parse_stamp(edge.get("valid_at"), zone)
            # Graphiti sets expired_at even for an end that is years away.
            end = parse_stamp(edge.get("invalid_at") or edge.get("expired_at"), zone)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None
        if not (text := as_text(edge.get("fact")).strip()):
            reading.skip("records with no fact")
        elif start and end and start >= end:
            reading.skip("facts that never held")
        else:
            fields = {name: edge.get(name) for name in _KEPT} | {"valid_from": start, "valid_until": end}
            if uuid := edge.get("uuid") or edge.get("uuid_"):  # so that a later export can end the fact
                fields["key"] = label(f"zep:{uuid}")
            yield Columns(place, fields | {reading.settings.text_columns[0]: storable(text)})


def _edges(source: Source, reading: Reading) -> Iterator[Json]:
    if source.large and len(source.opening) == 1 and isinstance(source.opening[0], dict):
        yield from (folded(as_object(edge)) for name in _LISTS for edge in source.records(name))
        return
    for record in (folded(as_object(each)) for each in source.records()):
        if "fact" in record or record.keys().isdisjoint((*_LISTS, "nodes", "episodes")):
            yield record
        else:
            # Summaries and raw episodes repeat ended facts, with nothing to say that they ended.
            reading.skip(
                "nodes and episodes", len(as_list(record.get("nodes")) + as_list(record.get("episodes")))
            )
            yield from (folded(edge) for name in _LISTS for edge in objects(record.get(name)))
