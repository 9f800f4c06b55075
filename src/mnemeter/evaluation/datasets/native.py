"""mnemeter's own JSONL: `memory` and `question` lines in any order, after an optional `dataset` line."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict, Field, PositiveInt

from mnemeter.evaluation.data import Dataset, Haystack, Item, Question, Trust
from mnemeter.evaluation.datasets.builder import HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.fields import Blankable, Filled, Line, MemoryType, Names, Sensitivity, Time
from mnemeter.evaluation.datasets.files import Json, json_rows, located, sha256_of
from mnemeter.model.scope import SENSITIVITIES


class _StrictLine(Line):
    # A misspelt optional field would otherwise change the score without a word.
    model_config = ConfigDict(extra="forbid")


class _Header(_StrictLine):
    name: Blankable = None
    labelled_by: str = "not stated in the file"
    licence: str = "not stated in the file"
    label_counts: dict[str, PositiveInt] = Field(default_factory=dict)


class _Entry(_StrictLine):
    id: Filled
    haystack: Blankable = None


class _Memory(_Entry):
    text: Filled
    at: Time = None
    thread: Blankable = None
    role: Blankable = None
    speaker: Blankable = None
    tags: Names = ()
    key: Blankable = None
    project: Blankable = None
    sensitivity: Sensitivity = "low"
    memory_type: MemoryType | None = None

    def item(self) -> Item:
        shared = self.model_dump(exclude={"type", "haystack", "memory_type", "role"})
        return Item(**shared, role=self.role and self.role.lower(), type=self.memory_type)


class _Question(_Entry):
    query: Filled
    should_return: Names
    asked_at: Time = None
    category: Blankable = None
    answer: Blankable = None
    stale: Names = ()
    k: PositiveInt | None = None
    project: Blankable = None
    max_sensitivity: Sensitivity = SENSITIVITIES[-1]

    def question(self) -> Question:
        return Question(
            id=self.id,
            text=self.query,
            relevant=frozenset(self.should_return),
            category=self.category,
            asked_at=self.asked_at,
            k=self.k,
            trust=Trust((self.project,) if self.project else (), self.max_sensitivity),
            stale=frozenset(self.stale),
            answer=self.answer,
        )


_LINES: dict[str, type[Line]] = {"dataset": _Header, "memory": _Memory, "question": _Question}


def matches(first: Json) -> bool:
    return first.get("type") in _LINES


def load(*paths: Path) -> Dataset:
    """Several files are read as if joined."""
    rows = [row for path in paths for row in json_rows(path)]
    return from_rows(rows, paths[0].stem, sha256_of(paths))


def from_rows(rows: Iterable[tuple[str, Json]], name: str, sha256: str) -> Dataset:
    lines = [(place, _validate(place, row)) for place, row in rows]
    header = next((line for _, line in lines if isinstance(line, _Header)), _Header(type="dataset"))
    haystacks = _haystacks([(place, line) for place, line in lines if isinstance(line, _Entry)])
    if haystacks:  # counts for the whole file, which a survey adds up over haystacks
        haystacks[0] = replace(haystacks[0], label_counts=header.label_counts)
    name = header.name or name
    return Dataset(name, "mnemeter", sha256, header.labelled_by, header.licence, haystacks.__iter__)


def _validate(place: str, row: Json) -> Line:
    with located(place):
        if row["type"] not in _LINES:
            raise ValueError(f"the type is {row['type']!r}, not 'dataset', 'memory' or 'question'")
        return _LINES[row["type"]].model_validate(row)


def _haystacks(entries: list[tuple[str, _Entry]]) -> list[Haystack]:
    builders: dict[str, HaystackBuilder] = {}
    seen: set[str] = set()
    for place, entry in sorted(entries, key=lambda pair: isinstance(pair[1], _Question)):
        name = entry.haystack or "default"
        builder = builders.setdefault(name, HaystackBuilder(name))
        with located(place):
            if isinstance(entry, _Memory):
                builder.add_item(entry.item())
            elif isinstance(entry, _Question):
                claim_question_id(entry.id, seen)
                builder.add_question(entry.question())
    return [builder.build() for builder in builders.values()]
