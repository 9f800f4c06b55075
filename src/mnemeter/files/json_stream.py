"""JSON that is too large to hold, read a piece at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TextIO

import ijson

from mnemeter.files.text import unmarked
from mnemeter.model.errors import InvalidInput

Event = tuple[str, str, Any]
"""A path such as "chats.list.item", what happens there such as "start_map", and a value."""

_CHUNK = 1 << 20
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def _for_ijson(text: str) -> bytes:
    """It reads UTF-8 only, and fails on the half of an emoji that a cut string leaves."""
    text = unmarked(text) if "\ufeff" in text else text
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATE.sub(lambda found: found[1] or "?", text)
    return text.encode()


class _Bytes:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        pieces = [self._text.read(size)]
        while "\\" in pieces[-1][-12:]:  # never stop within an escape
            pieces.append(self._text.read(64))
        return _for_ijson("".join(pieces))


@contextmanager
def _parsing(name: object) -> Iterator[None]:
    try:
        yield
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InvalidInput(f"{name} is cut short or is not JSON ({cause}). Export it again.") from None


def json_items(text: TextIO, path: str, name: object) -> Iterator[Any]:
    """The values at a path: "" is each document, "item" each entry of an array, "a.item" of that under a."""
    with _parsing(name):
        yield from ijson.items(_Bytes(text), path, use_float=True, multiple_values=True, buf_size=_CHUNK)


def json_events(text: TextIO, name: object) -> Iterator[Event]:
    with _parsing(name):
        yield from ijson.parse(_Bytes(text), use_float=True, multiple_values=True)


def rest_of_object(events: Iterator[Event], path: str) -> Any:
    """The object whose "start_map" was the last event taken."""
    builder = ijson.ObjectBuilder()
    builder.event("start_map", None)
    for at, event, value in events:
        if at == path and event == "end_map":
            break
        builder.event(event, value)
    return builder.value


def json_opening(head: str, most_events: int) -> list[Any]:
    """The documents that a text opens with, the last one as far as it goes. Never an error."""
    events = ijson.sendable_list()
    with suppress(ijson.JSONError, ValueError):
        ijson.basic_parse_coro(events, multiple_values=True).send(_for_ijson(head))
    builder = ijson.ObjectBuilder()
    builder.event("start_array", None)
    for event, value in islice(events, most_events):
        builder.event(event, value)
    return list(builder.value)
