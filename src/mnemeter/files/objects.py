"""JSON and JSONL, with the place of each object for an error to name."""

import io
import json
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from mnemeter.files.text import unmarked
from mnemeter.model.errors import InvalidInput

Json = dict[str, Any]
Row = tuple[str, Json]
"""A place, such as "gold.csv, line 3", and the fields there."""

_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^][{}"]++)++')
_VALUE_START = re.compile(r"\S")
_WORD_BREAK = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")


class Located(Json):
    line = 0


def field_name(name: str) -> str:
    """`Should Return`, `should-return` and `shouldReturn` are all `should_return`."""
    return _WORD_BREAK.sub("_", unmarked(name).strip()).lower()


def folded(fields: Mapping[str, Any]) -> Json:
    return {field_name(name): value for name, value in fields.items()}


def json_values(text: str | Iterable[str], name: object = "The input") -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line. Only one is held at a time, so JSONL streams."""
    object_lines = deque[int]()

    def locate(pairs: list[tuple[str, Any]]) -> Located:
        fields = Located(pairs)
        fields.line = object_lines.popleft()
        return fields

    decoder = json.JSONDecoder(object_pairs_hook=locate)
    for first, piece in _pieces(io.StringIO(text) if isinstance(text, str) else text, object_lines):
        end, counted, line = 0, 0, first
        while start := _VALUE_START.search(piece, end):
            line, counted = line + piece.count("\n", counted, start.start()), start.start()
            try:
                value, end = decoder.raw_decode(piece, counted)
            except (ValueError, RecursionError) as error:
                at = first + error.lineno - 1 if isinstance(error, json.JSONDecodeError) else line
                cause = (
                    "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
                )
                within = f", in the value that starts on line {line}" if at != line else ""
                raise InvalidInput(f"{name}, line {at} is not JSON ({cause}{within}). Correct it.") from None
            yield line, value


def _pieces(lines: Iterable[str], object_lines: deque[int]) -> Iterator[tuple[int, str]]:
    """Runs of lines whose brackets close. As each object closes, its first line joins `object_lines`."""
    first, held, opened = 1, list[str](), list[int]()
    for number, line in enumerate(lines, 1):
        held.append(line)
        for bracket in _ALL_BUT_BRACKETS.sub("", line):
            if bracket in "[{":
                opened.append(number)
            elif opened and (start := opened.pop()) and bracket == "}":
                object_lines.append(start)
        if not opened:
            yield first, "".join(held)
            first, held = number + 1, []
    yield first, "".join(held).rstrip()


def json_objects(text: str | Iterable[str], name: object, wrappers: Collection[str] = ()) -> Iterator[Row]:
    """Field names are folded. `wrappers` are the fields under which an object may hold the list."""
    for line, value in json_values(text, name):
        if wrappers and isinstance(value, dict):
            fields = folded(value)
            value = next((fields[key] for key in wrappers if isinstance(fields.get(key), list)), value)
        listed = isinstance(value, list)
        for number, entry in enumerate(value if listed else [value], 1):
            place = f"{name}, entry {number}" if listed else f"{name}, line {line}"
            if not isinstance(entry, dict):
                raise InvalidInput(f"{place} is not a JSON object. Write each entry as {{…}}.")
            yield place, folded(entry)
