"""JSON and JSONL in which every object knows its line, so that an error can name it."""

import json
import json.scanner
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from mnemeter.files.objects import json_values
from mnemeter.model.errors import InvalidInput


class Located(dict[str, Any]):
    line = 0


class _LocatingDecoder(json.JSONDecoder):
    """Only the scanner written in Python lets a hook see where an object starts."""

    def __init__(self) -> None:
        super().__init__()
        self._line, self._counted = 1, 0
        self._plain_object = vars(self)["parse_object"]
        self.parse_object = self._located_object
        self.scan_once = vars(json.scanner)["py_make_scanner"](self)

    def _located_object(self, source: tuple[str, int], *rest: Any) -> tuple[Located, int]:
        text, start = source
        self._line, self._counted = self._line + text.count("\n", self._counted, start), start
        located = Located()
        located.line = self._line
        fields, end = self._plain_object(source, *rest)
        located.update(fields)
        return located, end


def located_values(lines: Iterable[str], name: object) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line. JSONL is read a line at a time, and a document whole."""
    lines, streaming = iter(lines), False
    for number, line in enumerate(lines, 1):
        try:
            values = [value for _, value in json_values(line)]
        except ValueError as error:
            if streaming and line.strip() not in ("{", "["):
                raise _not_json(name, number, error) from None
            yield from _document("".join(chain("\n" * (number - 1), [line], lines)), name)
            return
        streaming |= bool(values)
        yield from ((number, value) for value in values)


def _document(text: str, name: object) -> Iterator[tuple[int, Any]]:
    try:
        yield from json_values(text, _LocatingDecoder())
    except ValueError as error:
        raise _not_json(name, getattr(error, "lineno", 1), error) from None


def _not_json(name: object, line: int, error: ValueError) -> InvalidInput:
    return InvalidInput(f"{name}, line {line} is not JSON ({getattr(error, 'msg', error)}). Correct it.")
