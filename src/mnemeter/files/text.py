"""Text in UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and with any line ending."""

import io
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from mnemeter.model.errors import InvalidInput

_MARK_AT_A_JOINT = re.compile(r"\ufeff(?<![^\n\]}]\ufeff)\ufeff*")


def unmarked(text: str) -> str:
    """Without the byte order marks that `cat` leaves where a line or a JSON document ends."""
    return _MARK_AT_A_JOINT.sub("", text)


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}. Check the path.") from error


def decode(content: bytes, name: object, encoding: str | None = None) -> str:
    with _reading(name):
        return unmarked(content.decode(encoding or json.detect_encoding(content))).replace("\r\n", "\n")


def read_text(path: Path) -> str:
    """All of a file. It is opened once, so it may be a pipe."""
    with _reading(path):
        return decode(path.read_bytes(), path)


def open_text(path: Path) -> AbstractContextManager[TextIO]:
    return text_stream(lambda: path.open("rb"), path)


@contextmanager
def text_stream(opener: Callable[[], Any], name: object, errors: str = "strict") -> Iterator[TextIO]:
    """`opener` gives buffered bytes, such as a file's or those of a zip's member."""
    with (
        _reading(name),
        opener() as raw,
        io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors) as text,
    ):
        yield text


def text_lines(path: Path) -> Iterator[str]:
    with open_text(path) as text:
        yield from map(unmarked, text)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only if the block finishes."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("xb")
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
