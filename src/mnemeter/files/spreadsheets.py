"""Rows from a spreadsheet's export or from JSON, found by content and not by the file's name."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from mnemeter.files.objects import Row, field_name, json_objects
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_JSON_START = re.compile(r'\s*(\[\s*[]{["]|\{\s*["}])')  # a title such as [Draft] is not JSON


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def read_rows(text: str, name: object, columns: Collection[str], wrappers: Collection[str] = ()) -> list[Row]:
    """The rows of JSON, JSONL or a table whose header has any of `columns`."""
    return list(json_objects(text, name, wrappers) if is_json(text) else table_rows(text, name, columns))


def find_header(text: str, columns: Collection[str]) -> tuple[int, str] | None:
    """The header's line, from 0, and its delimiter. The widest reading wins, as a title is narrow.

    csv.Sniffer cannot do this: it fails on a title, on one column, and on `Text;Size, cm`.
    """
    best, found = 0, None
    for number, line in enumerate(islice(io.StringIO(text, newline=None), _LINES_ABOVE_HEADER)):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                names = set(map(field_name, next(csv.reader([line], delimiter=delimiter), []))) - {""}
                if len(names) > best and not names.isdisjoint(columns):
                    best, found = len(names), (number, delimiter)
        if best > 1:
            break
    return found


def table_rows(text: str | Iterable[str], name: object, columns: Collection[str]) -> Iterator[Row]:
    """A title above the header, empty rows and repeats of the header are passed over."""
    lines = iter(io.StringIO(text, newline=None) if isinstance(text, str) else text)
    head = list(islice(lines, _LINES_ABOVE_HEADER))
    if (found := find_header("".join(head), columns)) is None:
        raise InvalidInput(f"{name} has no header row with a column named {' or '.join(columns)}. Add one.")
    records = _records(chain(head, lines), name, *found)
    header = [field_name(cell) for cell in next(records)[1]]
    if repeated := sorted({column for column in header if column and header.count(column) > 1}):
        raise InvalidInput(f"{name} has more than one column named {repeated[0]!r}. Keep one.")
    for place, cells in records:
        if not any(cells) or list(map(field_name, cells)) == header:
            continue
        if any(cell and not any(header[column : column + 1]) for column, cell in enumerate(cells)):
            raise InvalidInput(
                f"{place} has a value under no heading. Name its column, or put double quotes "
                f"around text that holds {found[1]!r}."
            )
        yield place, {column: cell for column, cell in zip(header, cells, strict=False) if column}


def _records(
    text: Iterable[str], name: object, skipped: int, delimiter: str
) -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    lines = islice(text, skipped, None)
    # Strict, because an unclosed quote would otherwise swallow every row after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield f"{name}, line {line}", [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{name}, line {line} is not valid CSV ({error}). Check its quotes.") from None
