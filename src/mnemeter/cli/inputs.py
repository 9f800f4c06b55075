"""Read text and messages from a file or standard input, however they were saved."""

import sys
from pathlib import Path
from typing import Any

from mnemeter.files import text as text_files
from mnemeter.files.objects import folded, json_values
from mnemeter.files.spelled_times import parse_stamp
from mnemeter.model.errors import InvalidInput

STDIN = "-"

_SHAPES = 'Give an array of messages, one message a line, or {"messages": [...]}.'


def read_text(source: str | None) -> str:
    """The text of a file, or of standard input for "-" and None."""
    if source not in (None, STDIN):
        return text_files.read_text(Path(str(source)))
    if sys.stdin is None or (source is None and sys.stdin.isatty()):
        raise InvalidInput("There is nothing to read. Give an argument, or pipe the input in.")
    content = sys.stdin.buffer.read()
    try:
        return text_files.decode(content, "Standard input")
    except InvalidInput:
        # Programs on Windows write to a pipe in its code page.
        return text_files.decode(content, "Standard input", sys.stdin.encoding)


def parse_messages(text: str, zone: str) -> list[dict[str, Any]]:
    entries = [entry for _, value in json_values(text) for entry in _entries(value)]
    if not entries:
        raise InvalidInput(f"The input has no messages. {_SHAPES}")
    return [_message(entry, number, zone) for number, entry in enumerate(entries, 1)]


def _entries(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = folded(value).get("messages", value)
    return value if isinstance(value, list) else [value]


def _message(entry: Any, number: int, zone: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InvalidInput(f"Message {number} is not a JSON object. {_SHAPES}")
    message = folded(entry)
    if (at := message.pop("at", None)) not in (None, ""):
        try:
            message["at"] = parse_stamp(at, zone)
        except InvalidInput as error:
            raise InvalidInput(f"Message {number}: {error}") from None
    return message
