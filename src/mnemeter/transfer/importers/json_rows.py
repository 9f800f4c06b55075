"""Any JSON that lists notes or messages: in an array, one a line, or under a field such as `results`."""

from collections.abc import Iterator
from typing import Any

from mnemeter.files.objects import Json, Row, field_name, folded, json_values
from mnemeter.files.spreadsheets import is_json
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.entries import THREAD_COLUMNS
from mnemeter.transfer.importers.reading import Columns, Reading
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.table import by_role
from mnemeter.transfer.importers.turns import as_object, objects

_NOTE_LISTS = ("results", "memories", "notes", "items", "data", "conversations")
_MESSAGE_LISTS = ("messages", "chat_messages")
_DEEPEST_LIST = 8
_LARGE_OBJECT = 32 << 20
"""Streaming a list within an object misses the fields after the list, so it waits until it must."""


def recognises(source: Source) -> bool:
    if source.kind in (None, "csv"):
        return is_json(source.head) or (bool(source.samples) and source.head.startswith("```"))
    return source.kind == "json"


def read(source: Source, reading: Reading) -> Iterator[Columns]:
    if any(_is_chat(folded(sample)) for sample in source.samples):
        return (Columns(*row) for row in _rows(source))
    return by_role(lambda: _rows(source), source, reading)


def _is_chat(fields: Json) -> bool:
    """These shapes are a chat's, whatever other roles it has."""
    if wrapper := _wrapper(fields):
        inner = (_wrapper(folded(each)) for each in objects(fields[wrapper]))
        return wrapper in _MESSAGE_LISTS or any(each in _MESSAGE_LISTS for each in inner)
    return fields.get("role") == "user" and "content" in fields


def _rows(source: Source) -> Iterator[Row]:
    is_one = len(source.opening) == 1 and source.path.suffix.lower() not in (".jsonl", ".ndjson")
    whole = source.opening[0] if source.large and is_one else None
    if isinstance(whole, list):
        yield from _within({}, None, source.records(), source, 1, "", 0)
    elif source.size > _LARGE_OBJECT and (wrapper := _wrapper(fields := folded(as_object(whole)))):
        listed = source.records(next(name for name in as_object(whole) if field_name(name) == wrapper))
        yield from _within(fields, wrapper, listed, source, 1, "", 0)
    else:
        for line, value in json_values(source.data_lines(), source.path):
            yield from _rows_of(value, source, line, "", 0)


def _wrapper(fields: Json) -> str | None:
    wrapper = next((key for key in _MESSAGE_LISTS + _NOTE_LISTS if isinstance(fields.get(key), list)), None)
    is_note = wrapper in _NOTE_LISTS and not fields.keys().isdisjoint(("text", "memory", "content"))
    return None if is_note else wrapper


def _rows_of(value: Any, source: Source, line: int, entry: str, depth: int) -> Iterator[Row]:
    """`entry` numbers a value within its list, for files that are one long line."""
    place = f"{source.path}, line {getattr(value, 'line', line)}{entry and f', entry {entry}'}"
    if depth > _DEEPEST_LIST:
        raise InvalidInput(f"{place} is nested too deeply. Give a list of notes or messages.")
    fields = folded(value) if isinstance(value, dict) else {"text": value}
    if wrapper := _wrapper(fields):
        yield from _within(fields, wrapper, fields[wrapper], source, line, entry, depth)
    elif isinstance(value, list):
        yield from _within({}, None, value, source, line, entry, depth)
    else:
        yield place, fields


def _within(
    fields: Json, wrapper: str | None, listed: Any, source: Source, line: int, entry: str, depth: int
) -> Iterator[Row]:
    """The rows of a list, with what they inherit from the fields beside it."""
    shared = {name: each for name, each in fields.items() if name in ("user", "user_id", "agent", "agent_id")}
    if wrapper in _MESSAGE_LISTS:
        beside = {name: each for name, each in fields.items() if name != wrapper}
        shared = _conversation(beside, f"{source.name}#{entry or line}")
    for number, each in enumerate(listed, 1):
        for place, row in _rows_of(each, source, line, f"{entry}.{number}".lstrip("."), depth + 1):
            yield place, row | {name: kept for name, kept in shared.items() if name not in row}


def _conversation(fields: Json, unnamed: str) -> Json:
    """What a conversation's messages inherit from it. Its system prompt is not copied to each."""
    names = (fields.pop(name) for name in (*THREAD_COLUMNS, "id", "uuid") if fields.get(name) is not None)
    thread = next(names, unnamed)
    if "name" in fields:
        fields["title"] = fields.pop("name")  # on a message, it would be the speaker
    left_out = ("updated_at", "system", "system_prompt", "instructions", "tools")
    return {name: value for name, value in fields.items() if name not in left_out} | {"thread": thread}
