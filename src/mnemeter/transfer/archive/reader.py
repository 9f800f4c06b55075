"""Reading an archive line by line, and refusing one that is damaged or cut short."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from mnemeter.files.text import open_text
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import TYPES
from mnemeter.model.scope import HIGHEST
from mnemeter.transfer.archive.layout import BUCKET, FORMAT, HEADER, TABLES, TRAILER, VERSION, Line, to_row

_LONGEST_HEADER = 8192
_LONGEST_LINE = 64 << 20
_LARGEST_BUCKET = 2**31 - 1
_SHAPES = {"header": HEADER, "bucket": BUCKET, "end": TRAILER} | {
    name: table.columns for name, table in TABLES.items()
}


def is_archive(path: str | Path) -> bool:
    """Whether the file starts as an export does. A pipe is not looked at, as that would consume it."""
    try:
        if not Path(path).is_file():
            return False
        with open_text(Path(path)) as file:
            first = json.loads(file.read(_LONGEST_HEADER).lstrip().partition("\n")[0])
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and first.get("format") == FORMAT


def read_lines(path: Path) -> Iterator[tuple[str, Line]]:
    """Each line's kind and checked values."""
    checker, number = _Checker(), 0
    with open_text(path) as file:
        for number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if not text.strip():
                continue
            try:
                checked = checker.check(json.loads(text, parse_constant=_not_a_number))
            except json.JSONDecodeError as error:
                cause = f"it is cut short or is not JSON ({error.msg})"
                raise InvalidInput(f"{path}, line {number}: {cause}. Copy or export it again.") from error
            except (ValueError, OverflowError, RecursionError) as error:
                raise InvalidInput(f"{path}, line {number}: {error}. Correct it or export again.") from error
            yield checked
    if not checker.ended:
        raise InvalidInput(f"{path} is cut short after line {number}. Copy or export it again.")


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _fits(value: Any, kind: str) -> bool:
    if kind == "json" or value is None:
        return kind == "json" or kind.endswith("None")
    if kind.startswith("int"):
        return type(value) is int and -(2**63) <= value < 2**63
    if kind.startswith("float"):
        return type(value) in (int, float) and math.isfinite(value)
    return kind.startswith(type(value).__name__) and not (isinstance(value, str) and "\0" in value)


def _check_shape(line: Line, shape: Mapping[str, str]) -> None:
    if odd := sorted(line.keys() ^ shape.keys()):
        raise ValueError(f"the field {odd[0][:40]!r} is {'missing' if odd[0] in shape else 'unknown'}")
    for name, kind in shape.items():
        if not _fits(line[name], kind):
            raise ValueError(f"{name} must be a valid {kind}")
    json.dumps(line, ensure_ascii=False).encode()  # raises on half a surrogate pair


class _Checker:
    def __init__(self) -> None:
        self.ended = False
        self._lines = 0
        self._buckets: set[tuple[str, ...]] = set()
        self._start_bucket(0)

    def _start_bucket(self, size: int) -> None:
        self._size = size
        self._ids: set[str] = set()
        self._seqs: set[int] = set()
        self._last: tuple[int, list[Any]] = (-1, [])

    def check(self, line: Any) -> tuple[str, Line]:
        _require(isinstance(line, dict), "it is not a JSON object")
        _require(not self.ended, "it follows the archive's last line")
        kind = str(line.pop("kind", ""))
        self._lines += 1
        _require((kind == "header") == (self._lines == 1), "an archive has one header, on its first line")
        if kind == "header" and line.get("version") != VERSION:
            raise ValueError(f"this mnemeter reads archive version {VERSION} only; upgrade it")
        _require(kind in _SHAPES, f"the kind {kind[:40]!r} is unknown; a newer mnemeter may read it")
        _check_shape(line, _SHAPES[kind])
        if kind == "header":
            _require(re.fullmatch("[0-9a-f]{32}", line["salt"]), "salt must be 32 hexadecimal digits")
        elif kind == "end":
            _require(line["lines"] == self._lines, f"it counts {line['lines']} lines, not {self._lines}")
            self.ended = True
        elif kind == "bucket":
            name = line["tenant"], line["user"], line["agent"]
            _require(name not in self._buckets, "this bucket appears twice")
            _require(0 <= line["size"] <= _LARGEST_BUCKET, "size is out of range")
            self._buckets.add(name)
            self._start_bucket(line["size"])
        else:
            self._check_row(kind, line)
        return kind, line

    def _check_row(self, kind: str, line: Line) -> None:
        table = TABLES[kind]
        _require(self._buckets, "it comes before any bucket")
        place = list(TABLES).index(kind), [line[name] for name in table.key]
        _require(place > self._last, "it is repeated or out of order")
        self._last = place
        for name in table.seqs:
            _require(line[name] is None or 0 <= line[name] < self._size, f"{name} is outside its bucket")
            _require(kind not in ("edges", "audit") or line[name] in self._seqs, f"{name} names no record")
        if kind == "records":
            self._check_record(line)
        elif kind == "properties" and line["name"].startswith("lesson:"):
            ledger = line["document"]
            _require(isinstance(ledger, dict) and all(map(str.isdecimal, ledger)), "document is no ledger")

    def _check_record(self, line: Line) -> None:
        _require(line["id"] and line["id"] not in self._ids, "id is empty or used twice")
        _require(line["text"].strip(), "text is empty")
        _require(line["type"] in TYPES, f"type must be one of {', '.join(TYPES)}")
        _require(0 <= line["sensitivity"] <= HIGHEST, f"sensitivity must be from 0 to {HIGHEST}")
        for name in ("confidence", "salience", "salience_floor"):
            _require(0 <= line[name] <= 1, f"{name} must be from 0 to 1")
        for name in ("pinned", "prunable"):
            _require(line[name] in (0, 1), f"{name} must be 0 or 1")
        _require((line["half_life"] or 0) >= 0, "half_life is negative")
        _require(all(isinstance(tag, str) for tag in line["tags"]), "tags must be strings")
        _require(all(isinstance(item, dict) for item in line["provenance"]), "provenance must be objects")
        to_row(line).to_record(("", "", ""), 0)  # raises on a time that no calendar has
        self._ids.add(line["id"])
        self._seqs.add(line["seq"])
