"""JSON objects from an array, a wrapped array or JSONL, each with the place to name in an error."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mnemeter.model.errors import InvalidInput

Json = dict[str, Any]
Row = tuple[str, Json]
"""A place, such as "gold.csv, line 3", and the fields there."""

_GAP = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep a byte order mark at each joint
_WORD_BREAK = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")


def field_name(name: str) -> str:
    """`Should Return`, `should-return` and `shouldReturn` are all `should_return`."""
    return _WORD_BREAK.sub("_", name.strip("\ufeff").strip()).lower()


def folded(fields: Mapping[str, Any]) -> Json:
    return {field_name(name): value for name, value in fields.items()}


def json_values(text: str, decoder: json.JSONDecoder | None = None) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line, which covers one document and JSONL alike."""
    decoder, position, line, counted = decoder or json.JSONDecoder(), 0, 1, 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except RecursionError:
            raise ValueError(f"nested too deeply: line {line}") from None
        yield line, value


def json_objects(text: str, name: object, wrappers: Collection[str] = ()) -> Iterator[Row]:
    """Field names are folded. `wrappers` are the fields under which an object may hold the list."""
    try:
        values = list(json_values(text))
    except ValueError as error:
        raise InvalidInput(f"{name} is not JSON ({error}). Give an array, or one object a line.") from None
    for line, value in values:
        if isinstance(value, dict):
            fields = folded(value)
            value = next((fields[key] for key in wrappers if isinstance(fields.get(key), list)), value)
        listed = isinstance(value, list)
        for number, entry in enumerate(value if listed else [value], 1):
            place = f"{name}, entry {number}" if listed else f"{name}, line {line}"
            if not isinstance(entry, dict):
                raise InvalidInput(f"{place} is not a JSON object. Write each entry as {{…}}.")
            yield place, folded(entry)
