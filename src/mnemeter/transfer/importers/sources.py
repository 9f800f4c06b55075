"""The files to read, on the disk or within a zip, and the ways to read one."""

from __future__ import annotations

import json
import lzma
import os
import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, TextIO
from zipfile import BadZipFile, ZipFile

from mnemeter.files.json_stream import json_items, json_opening
from mnemeter.files.objects import Json, json_values
from mnemeter.files.text import text_stream, unmarked
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.turns import Skip, as_list, as_object, objects

SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".af"), "json"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text"), "text"),
}
"""The files of a folder or zip that are looked at, and what each is if its content says no more."""

_HEAD_CHARACTERS = 1 << 20
_SAMPLE_EVENTS = 20_000
_LARGE_BYTES = 8 << 20
_OPENING_FENCE = re.compile(r"\A\s*```.*\n")


@dataclass(frozen=True)
class Source:
    path: Path
    """For a zip's member, the zip's path and then its own."""
    name: str
    """Its name within the folder or zip given, which stays the same when that moves."""
    archive: ZipFile | None = None
    named: bool = False
    """Whether the user gave this very file."""

    @property
    def kind(self) -> str | None:
        return SUFFIXES.get(self.path.suffix.lower())

    @property
    def size(self) -> int:
        return self.archive.getinfo(self.name).file_size if self.archive else self.path.stat().st_size

    @property
    def large(self) -> bool:
        """Whether its JSON must be streamed, at the cost of line numbers in errors."""
        return self.size > _LARGE_BYTES

    def beside(self, relative: str) -> Source | None:
        """The file at a path from this one's folder, if there is one."""
        path = Path(os.path.normpath(self.path.absolute().parent / relative))
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), relative))
        there = name in self.archive.NameToInfo if self.archive else path.is_file()
        return Source(path, name, self.archive) if there else None

    @cached_property
    def head(self) -> str:
        with self.open("replace") as text:
            return unmarked(text.read(_HEAD_CHARACTERS))

    @cached_property
    def opening(self) -> list[Any]:
        """Its first JSON documents, the last perhaps in part."""
        is_prose = self.kind == "markdown"
        return [] if is_prose else json_opening(_OPENING_FENCE.sub("", self.head), _SAMPLE_EVENTS)

    @cached_property
    def samples(self) -> list[Json]:
        """Its first JSON objects, whether they stand alone or in an array."""
        return [each for value in self.opening for each in objects(as_list(value) or [value])]

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        archive = self.archive
        opener = (lambda: archive.open(self.name)) if archive else (lambda: self.path.open("rb"))
        try:
            with text_stream(opener, self.path, errors) as text:
                yield text
        except (BadZipFile, EOFError, NotImplementedError, zlib.error, lzma.LZMAError) as error:
            raise InvalidInput(f"Cannot unpack {self.path} ({error}). Download the zip again.") from None

    def text(self) -> str:
        if self.size > limits.IMPORT_PIECE_BYTES:
            raise _too_large(str(self.path))
        with self.open() as text:
            return unmarked(text.read())

    def lines(self, errors: str = "strict") -> Iterator[str]:
        with self.open(errors) as text:
            for number, line in enumerate(iter(lambda: text.readline(limits.IMPORT_PIECE_BYTES), ""), 1):
                if len(line) == limits.IMPORT_PIECE_BYTES:
                    raise _too_large(f"{self.path}, line {number}")
                yield unmarked(line)

    def data_lines(self) -> Iterator[str]:
        """Without the fence that a table or JSON brings along when it is copied from a chat."""
        lines = self.lines()
        first = next(lines, "")
        yield from _unfenced(chain([first], lines)) if first.startswith("```") else chain([first], lines)

    def records(self, under: str = "") -> Iterator[Any]:
        """The entries of an array or of JSONL or, with `under`, of the list in that field of them."""
        if self.large:
            outer = ["item"] if self.opening and isinstance(self.opening[0], list) else []
            with self.open() as text:
                yield from json_items(text, ".".join([*outer, under, "item"] if under else outer), self.path)
            return
        for _, value in json_values(self.data_lines(), self.path):
            for each in value if isinstance(value, list) else [value]:
                yield from as_list(as_object(each).get(under)) if under else [each]

    def log(self, skip: Skip = lambda kind: None) -> Iterator[Any]:
        """JSONL that a program appends to, so that a line may be half written."""
        if re.match(r"\s*(\[|\{\s*\n)", self.head):  # someone has reformatted it
            yield from self.records()
            return
        for line in filter(str.strip, self.lines("replace")):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                skip("lines that are cut short or not JSON")


def _too_large(place: str) -> InvalidInput:
    return InvalidInput(f"{place} is over the limit of {limits.IMPORT_PIECE_BYTES:,} bytes. Split it.")


def _unfenced(lines: Iterable[str]) -> Iterator[str]:
    """Fence lines become blank, keeping line numbers. One within a quoted cell is text."""
    quoted = False
    for line in lines:
        yield "\n" if line.startswith("```") and not quoted else line
        quoted ^= bool(line.replace('\\"', "").count('"') % 2)


def find_sources(paths: Sequence[Path], open_zips: ExitStack) -> list[Source]:
    """Every file that is named or lies in a named folder or zip, once. Hidden ones are left out."""
    sources: dict[Path, Source] = {}
    for path in paths:
        if path.is_dir():
            found = [Source(file, file.relative_to(path).as_posix()) for file in _files_under(path)]
        elif not path.is_file():
            raise InvalidInput(
                f"{path} is not a file or folder. Check the path; save a pipe to a file first."
            )
        elif archive := _as_zip(path):
            found = _members(path, open_zips.enter_context(archive))
        else:
            found = [Source(path, path.name, named=True)]
        for source in found:
            sources.setdefault(source.path.resolve(), source)
    return list(sources.values())


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InvalidInput(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(filter(_shown, folders))
        yield from (file for name in sorted(filter(_shown, names)) if (file := Path(parent, name)).is_file())


def _shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _as_zip(path: Path) -> ZipFile | None:
    with suppress(OSError), path.open("rb") as file:  # reading it as text will name the fault
        if file.read(4) not in (b"PK\3\4", b"PK\5\6"):
            return None
        try:
            return ZipFile(path)
        except (BadZipFile, NotImplementedError, ValueError) as error:
            raise InvalidInput(f"{path} is a damaged zip ({error}). Download it again.") from None
    return None


def _members(path: Path, archive: ZipFile) -> list[Source]:
    if not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
        raise InvalidInput(f"{path} is an office document. Save it as CSV or text.")
    names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    members = [
        Source(path / name.lstrip("/"), name, archive)
        for name in names
        if all(map(_shown, PurePath(name).parts))
    ]
    readable = [member for member in members if member.kind]
    # zipfile stops at the size that a member declares, so the sum cannot be cheated.
    if (size := sum(member.size for member in readable)) > limits.ZIP_BYTES:
        raise InvalidInput(
            f"{path} holds {size:,} bytes of text, over the limit of {limits.ZIP_BYTES:,} for a zip. "
            "If you trust it, unpack it and import the folder."
        )
    if any(archive.getinfo(member.name).flag_bits & 1 for member in readable):
        raise InvalidInput(f"{path} is locked with a password. Unpack it and import the folder.")
    return members
