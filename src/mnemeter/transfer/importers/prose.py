"""Markdown and plain text as notes: one for each paragraph or top-level list item."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from mnemeter.files.objects import Json

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_RULE = re.compile(r"([-*_=] ?){3,}")
_ITEM = re.compile(r"([-*+•]|\d{1,4}[.)])(\s+|$)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_PROPERTY = re.compile(r"([\w-]+):(?:\s+(.*))?")
_FRONT_MATTER_LINES = 100

Notes = Iterator[tuple[int, Json]]


@dataclass(slots=True)
class _Outline:
    metadata: Json
    headings: dict[int, str] = field(default_factory=dict)
    block: list[str] = field(default_factory=list)
    start: int = 0

    def add(self, number: int, line: str) -> None:
        self.start = self.start if self.block else number
        self.block.append(line)

    def enter(self, depth: int, title: str) -> None:
        self.headings = {at: above for at, above in self.headings.items() if at < depth} | {depth: title}

    def flush(self) -> Notes:
        """A note opens with its headings, as "allergic to nuts" says little without "Ana"."""
        text, self.block = "\n".join(self.block).strip(), []
        if text:
            section = " > ".join(self.headings.values())
            yield self.start, {"text": f"{section}: {text}" if section else text, "metadata": self.metadata}


def prose_notes(lines: Iterable[str], name: str) -> Notes:
    numbered = enumerate((line.rstrip() for line in lines), 1)
    head = list(islice(numbered, _FRONT_MATTER_LINES))
    properties, skipped = _front_matter([line for _, line in head])
    outline, fence = _Outline(properties | {"source": name}), ""
    for number, line in chain(head[skipped:], numbered):
        if fence:
            outline.add(number, line)
            fence = "" if line.strip().startswith(fence) else fence
        elif opening := _FENCE.match(line):
            outline.add(number, line)
            fence = opening[1]
        else:
            yield from _read_line(outline, number, line)
    yield from outline.flush()


def _read_line(outline: _Outline, number: int, line: str) -> Notes:
    if heading := _HEADING.fullmatch(line):
        yield from outline.flush()
        outline.enter(len(heading[1]), heading[2])
    elif line.startswith("=") and _UNDERLINE.fullmatch(line) and len(outline.block) == 1:
        outline.enter(1, outline.block.pop())
    elif not line or _RULE.fullmatch(line):
        yield from outline.flush()
    elif item := _ITEM.match(line):
        yield from outline.flush()
        outline.add(number, line[item.end() :])
    else:
        outline.add(number, line)


def _front_matter(head: list[str]) -> tuple[Json, int]:
    """Its properties, as the text written, and the lines it takes."""
    if head[:1] != ["---"] or "---" not in head[1:] or not _PROPERTY.fullmatch(head[1]):
        return {}, 0
    end, properties, name = head.index("---", 1), dict[str, str](), ""
    for line in head[1:end]:
        if found := _PROPERTY.fullmatch(line):
            name, line = found[1], found[2] or ""
        properties[name] = f"{properties.get(name, '')}\n{line}".strip()
    return properties, end + 1
