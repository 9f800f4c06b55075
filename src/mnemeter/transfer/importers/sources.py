"""Which files to read, and the rows in each."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mnemeter.files.objects import Json, Row, folded, json_values
from mnemeter.files.spreadsheets import is_json, table_rows
from mnemeter.files.text import text_lines
from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput

FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".md", ".markdown", ".txt", ".text"), "text"),
}
THREAD_COLUMNS = ("thread", "thread_id", "conversation_id", "session_id", "run_id")

_NOTE_LISTS = ("results", "memories", "notes", "items", "data", "conversations")
_MESSAGE_LISTS = ("messages", "chat_messages")
_DEEPEST_LIST = 8


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: str
    """Its name within the folder given, which stays the same when that folder moves."""


def find_sources(paths: Sequence[Path]) -> tuple[list[Source], list[Path]]:
    """The files to read, and those in folders that are of no known kind. Hidden ones are neither."""
    sources: dict[Path, Source] = {}
    ignored = []
    for path in paths:
        if path.is_file():
            sources.setdefault(path.resolve(), Source(path, path.name))
        elif not path.is_dir():
            raise InvalidInput(
                f"{path} is not a file or folder. Check the path; save a pipe to a file first."
            )
        for file in _files_under(path) if path.is_dir() else ():
            if file.suffix.lower() in FORMATS and file.is_file():
                sources.setdefault(file.resolve(), Source(file, file.relative_to(path).as_posix()))
            else:
                ignored.append(file)
    return list(sources.values()), ignored


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InvalidInput(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def source_rows(source: Source, format: str | None, text_columns: Sequence[str]) -> Iterator[Row]:
    path, file = source.path, text_lines(source.path)
    head = list(islice(file, 50))
    lines: Iterable[str] = chain(head, file)
    format = format or FORMATS.get(path.suffix.lower())
    if format != "text" and head and head[0].startswith("```"):  # copied from a chat with its fence
        lines = _unfenced(lines)
    if format in (None, "csv") and is_json("".join(head)):
        format = "json"
    if format == "json":
        for line, value in json_values(lines, path):
            yield from _json_rows(value, source, line, "", 0)
    elif format == "csv":
        yield from table_rows(lines, path, text_columns)
    elif format == "text":
        with forks.held_off():  # its parsers are slow to load
            from mnemeter.transfer.importers.prose import prose_notes
        yield from ((f"{path}, line {line}", note) for line, note in prose_notes(lines, source.name))
    else:
        raise InvalidInput(f"Cannot tell what {path} holds. Give --format csv, json or text.")


def _unfenced(lines: Iterable[str]) -> Iterator[str]:
    """Fence lines become blank, keeping line numbers. One within a quoted cell is text."""
    quoted = False
    for line in lines:
        yield "\n" if line.startswith("```") and not quoted else line
        quoted ^= bool(line.replace('\\"', "").count('"') % 2)


def _json_rows(value: Any, source: Source, line: int, entry: str, depth: int) -> Iterator[Row]:
    """`entry` numbers a value within its list, for files that are one long line."""
    place = f"{source.path}, line {getattr(value, 'line', line)}{entry and f', entry {entry}'}"
    if depth > _DEEPEST_LIST:
        raise InvalidInput(f"{place} is nested too deeply. Give a list of notes or messages.")
    fields = folded(value) if isinstance(value, dict) else {"text": value}
    wrapper = next((key for key in _MESSAGE_LISTS + _NOTE_LISTS if isinstance(fields.get(key), list)), None)
    if wrapper in _NOTE_LISTS and not fields.keys().isdisjoint(("text", "memory", "content")):
        wrapper = None  # a note that happens to have such a field
    if wrapper is None and not isinstance(value, list):
        yield place, fields
        return
    listed = value if wrapper is None else fields.pop(wrapper)
    shared = {name: each for name, each in fields.items() if name in ("user", "user_id", "agent", "agent_id")}
    if wrapper in _MESSAGE_LISTS:
        shared = _conversation(fields, f"{source.name}#{entry or line}")
    for number, each in enumerate(listed, 1):
        inner = f"{entry}.{number}".lstrip(".")
        for inner_place, row in _json_rows(each, source, line, inner, depth + 1):
            yield inner_place, row | {name: kept for name, kept in shared.items() if name not in row}


def _conversation(fields: Json, unnamed: str) -> Json:
    """What a conversation's messages inherit from it."""
    names = (fields.pop(name) for name in (*THREAD_COLUMNS, "id", "uuid") if fields.get(name) is not None)
    thread = next(names, unnamed)
    if "name" in fields:
        fields["title"] = fields.pop("name")  # on a message, it would be the speaker
    return {name: value for name, value in fields.items() if name != "updated_at"} | {"thread": thread}
