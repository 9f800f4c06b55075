"""What Mem0's `get_all` or `search` returns: memories and, from a graph store, relations."""

from collections.abc import Iterator

from mnemeter.transfer.importers import json_rows
from mnemeter.transfer.importers.reading import Columns, Item, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, objects, storable, words

_OWNERS = ("user_id", "agent_id")


def recognises(source: Source) -> bool:
    return any(
        any("memory" in result for result in objects(top.get("results")))
        or any("relationship" in relation for relation in objects(top.get("relations")))
        for top in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    owners = {name: set[str]() for name in _OWNERS}
    if any(top.keys() != {"relations"} for top in source.samples):
        for row in json_rows.read(source, reading):
            if row.fields.get("memory", True) in (None, ""):
                reading.skip("empty memories")
                continue
            for name in _OWNERS:
                owners[name].add(str(row.fields.get(name) or ""))
            yield row
    # A relation names no owner, so it goes where the memories do, as far as they agree.
    scope = {name: found.pop() for name, found in owners.items() if len(found) == 1}
    for number, relation in enumerate(map(as_object, source.records("relations")), 1):
        parts = (relation.get("source"), relation.get("relationship") or relation.get("relation"))
        said = [
            _name(as_text(part)) for part in (*parts, relation.get("target") or relation.get("destination"))
        ]
        if all(said):
            text = {reading.settings.text_columns[0]: storable(" ".join(said))}
            yield Columns(f"{source.path}, relation {number}", scope | text)
        else:
            reading.skip("relations that lack a part")


def _name(node: str) -> str:
    """The user's own node may be `user_id:_ana,_agent_id:_bot`."""
    return words(node.removeprefix("user_id:").partition(",")[0] if node.startswith("user_id:") else node)
