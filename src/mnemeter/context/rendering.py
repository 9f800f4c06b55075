"""A choice of memories, instructions and documents, written as prompt blocks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, tzinfo
from typing import NamedTuple

from mnemeter.model.blocks import block, bracketless
from mnemeter.model.record import Record
from mnemeter.model.times import from_micros
from mnemeter.recall.profile import folded
from mnemeter.store.rows import Row

PINNED, WORKING, FACT, TURN, PASSAGE, SHELF = "pinned", "working", "fact", "turn", "passage", "documents"
PROFILE, BEARING, LEFT_OFF = "profile", "bearing", "left off"
CORRECTION = "correction"
_GAP = "[…]"

_HEADINGS = {
    PROFILE: "What the user has said that lasts:",
    PINNED: "Pinned and corrected:",
    WORKING: "State of this thread:",
    BEARING: "More that lasts:",
    FACT: "Facts:",
    TURN: "Said earlier:",
    LEFT_OFF: "Where the last conversation left off:",
    PASSAGE: "From documents:",
}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # strftime's follow the locale

Place = tuple[int, int, int | None]
"""A turn's bucket, its `seq`, and that of the turn before it in its thread."""


class Entry(NamedTuple):
    section: str
    id: str
    line: str
    identity: str
    """The same for repeats."""
    at: datetime
    place: Place = (0, 0, None)


@dataclass(frozen=True, slots=True)
class Draft:
    project: str = ""
    shelf_size: int = 0
    instructions: str = ""
    entries: tuple[Entry, ...] = ()

    def section(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.section == name]


def record_entry(
    section: str,
    record: Record | Row,
    text: str,
    *,
    zone: tzinfo | None = UTC,
    mark: str = "",
    place: Place = (0, 0, None),
) -> Entry:
    lasting = section in (PROFILE, BEARING)
    who = _one_line(record.speaker or ("" if lasting else record.role) or "")
    marks = {
        CORRECTION: CORRECTION in record.tags,
        "disputed": record.status == "contested",
        mark: bool(mark),
    }
    notes = [note for note, applies in marks.items() if applies]
    at = local(from_micros(record.at) if isinstance(record, Row) else record.at, zone)
    if section == TURN:
        label = " ".join([who or "event", *(f"({note})" for note in notes)]) + ":"
    else:
        label = f"- [{', '.join(filter(None, [at.date().isoformat(), who, *notes]))}]"
    return Entry(section, record.id, f"{label} {_indented(text)}", folded(text), at, place)


def local(at: datetime, zone: tzinfo | None) -> datetime:
    """At either end of the calendar there may be no such local time."""
    return at.astimezone(zone) if MINYEAR < at.year < MAXYEAR else at


def passage_entry(id: str, name: str, text: str, at: datetime) -> Entry:
    return Entry(PASSAGE, id, f"- [{bracketless(_one_line(name))}] {_indented(text)}", folded(text), at)


def shelf_entry(id: str, name: str, at: datetime) -> Entry:
    return Entry(SHELF, id, f"- {bracketless(_one_line(name))} (id {id}, {at.date().isoformat()})", id, at)


def with_id(entry: Entry) -> Entry:
    if entry.section == SHELF:  # which has it already
        return entry
    bullet = "" if entry.section == TURN else "- "
    return entry._replace(line=f"{bullet}(id {entry.id}) {entry.line.removeprefix(bullet)}")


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
    sections: dict[str, list[Entry]] = defaultdict(list)
    for entry in draft.entries:
        sections[entry.section].append(entry)
    for name, heading in _HEADINGS.items():
        if entries := sections.get(name):
            yield heading
            yield from _by_day(entries) if name == TURN else (entry.line for entry in entries)


def _by_day(turns: Sequence[Entry]) -> Iterator[str]:
    last = None
    for turn in sorted(turns, key=lambda turn: (turn.at.timestamp(), turn.place[:2])):
        if last is None or last.at.date() != turn.at.date():
            yield f"[{_WEEKDAYS[turn.at.weekday()]} {turn.at.date().isoformat()}]"
        elif turn.place[::2] != last.place[:2]:
            yield _GAP
        yield turn.line
        last = turn


def _indented(text: str) -> str:
    """Later lines are set in, so that stored text cannot pass for a heading or another speaker."""
    first, *rest = text.strip().splitlines() or [""]
    return "\n".join([first, *(f"  {line}" if line.strip() else "" for line in rest)]) if rest else first


def _one_line(text: str) -> str:
    return " ".join(text.split())
