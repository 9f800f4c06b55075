"""A choice of memories, instructions and documents, written as prompt blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from mnemeter.model.record import Record
from mnemeter.text.prompt_blocks import block

PINNED, WORKING, FACT, TURN, PASSAGE, SHELF = "pinned", "working", "fact", "turn", "passage", "documents"
CORRECTION = "correction"

_HEADINGS = {
    PINNED: "Pinned and corrected:",
    WORKING: "State of this thread:",
    FACT: "Facts:",
    TURN: "Said earlier:",
    PASSAGE: "From documents:",
}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # strftime's follow the locale


@dataclass(frozen=True, slots=True)
class Entry:
    section: str
    id: str
    line: str
    identity: str
    """The same for repeats."""
    at: datetime
    position: int = 0
    """Orders turns that have the same time."""


@dataclass(frozen=True, slots=True)
class Draft:
    project: str = ""
    shelf_size: int = 0
    instructions: str = ""
    entries: tuple[Entry, ...] = ()

    def section(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.section == name]


def record_entry(section: str, record: Record, text: str, position: int = 0) -> Entry:
    who = _one_line(record.speaker or record.role or "")
    marks = {CORRECTION: CORRECTION in record.tags, "disputed": record.status == "contested"}
    notes = [mark for mark, applies in marks.items() if applies]
    if section == TURN:
        label = " ".join([who or "event", *(f"({note})" for note in notes)]) + ":"
    else:
        label = f"- [{', '.join(filter(None, [record.at.date().isoformat(), who, *notes]))}]"
    return Entry(section, record.id, f"{label} {_indented(text)}", _folded(text), record.at, position)


def passage_entry(id: str, name: str, text: str, at: datetime) -> Entry:
    return Entry(PASSAGE, id, f"- [{_one_line(name)}] {_indented(text)}", _folded(text), at)


def shelf_entry(id: str, name: str, at: datetime) -> Entry:
    return Entry(SHELF, id, f"- {_one_line(name)} (id {id}, {at.date().isoformat()})", id, at)


def render(draft: Draft) -> dict[str, str]:
    """What does not depend on the question comes first, for prompt caches."""
    blocks = {}
    if draft.instructions:
        blocks["project"] = block("project", [draft.instructions], name=draft.project)
    if shelf := [entry.line for entry in draft.section(SHELF)]:
        more = draft.shelf_size - len(shelf)
        blocks["documents"] = block("documents", [*shelf, f"and {more} more"] if more else shelf)
    if lines := list(_memory_lines(draft)):
        blocks["memory"] = block("memory", lines)
    return blocks


def joined(blocks: dict[str, str]) -> str:
    return "\n".join(blocks.values())


def _memory_lines(draft: Draft) -> Iterator[str]:
    for name, heading in _HEADINGS.items():
        if entries := draft.section(name):
            yield heading
            yield from _by_day(entries) if name == TURN else (entry.line for entry in entries)


def _by_day(turns: Sequence[Entry]) -> Iterator[str]:
    in_order = sorted(turns, key=lambda turn: (turn.at, turn.position))
    for day, group in groupby(in_order, lambda turn: turn.at.date()):
        yield f"[{_WEEKDAYS[day.weekday()]} {day.isoformat()}]"
        yield from (turn.line for turn in group)


def _indented(text: str) -> str:
    """Later lines are set in, so that stored text cannot pass for a heading or another speaker."""
    return "\n  ".join(line for line in text.strip().splitlines() if line.strip())


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _folded(text: str) -> str:
    return _one_line(text).casefold()
