"""Read text and messages from a file or standard input, however they were saved."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mnemeter.cli.values import parse_moment
from mnemeter.model.errors import InvalidInput

STDIN = "-"

_GAP = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep a byte order mark at each joint
_SHAPES = 'Give an array of messages, one message a line, or {"messages": [...]}.'


def read_text(source: str | None) -> str:
    """The text of a file, or of standard input for "-" and None."""
    if source not in (None, STDIN):
        try:
            return _decode(Path(str(source)).read_bytes(), str(source))
        except OSError as error:
            raise InvalidInput(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    if sys.stdin is None or (source is None and sys.stdin.isatty()):
        raise InvalidInput("There is nothing to read. Give an argument, or pipe the input in.")
    return _decode(sys.stdin.buffer.read(), "Standard input")


def _decode(content: bytes, name: str) -> str:
    try:
        return codecs.decode(content, json.detect_encoding(content)).replace("\r\n", "\n")
    except UnicodeError:
        raise InvalidInput(f"{name} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def parse_messages(text: str, zone: str) -> list[dict[str, Any]]:
    entries = [entry for value in _json_values(text) for entry in _entries(value)]
    if not entries:
        raise InvalidInput(f"The input has no messages. {_SHAPES}")
    return [_message(entry, number, zone) for number, entry in enumerate(entries, 1)]


def _json_values(text: str) -> Iterator[Any]:
    """Each JSON value in turn, which covers one document and JSONL alike."""
    decoder, position = json.JSONDecoder(), 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"The input is not JSON ({error}). {_SHAPES}") from None
        yield value


def _entries(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = _folded(value).get("messages", value)
    return value if isinstance(value, list) else [value]


def _folded(fields: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in fields.items()}


def _message(entry: Any, number: int, zone: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InvalidInput(f"Message {number} is not a JSON object. {_SHAPES}")
    message = _folded(entry)
    if (at := message.pop("at", None)) not in (None, ""):
        try:
            message["at"] = _message_time(at, zone)
        except InvalidInput as error:
            raise InvalidInput(f"Message {number}: {error}") from None
    return message


def _message_time(at: Any, zone: str) -> datetime | None:
    # Nine or ten digits can only be seconds since 1970; 20240315 is a date.
    if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?", str(at)):
        return datetime.fromtimestamp(float(at), UTC)
    return parse_moment(str(at), zone)
