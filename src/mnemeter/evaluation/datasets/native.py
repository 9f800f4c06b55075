"""mnemeter's own JSONL: `memory` and `question` lines in any order, after an optional `dataset` line."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, PositiveInt, StringConstraints

from mnemeter.api.stored_state import Stored
from mnemeter.evaluation.datasets.builder import HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question, Trust
from mnemeter.evaluation.datasets.json_files import (
    Blankable,
    Filled,
    Json,
    Line,
    MemoryType,
    Names,
    Sensitivity,
    Time,
    json_rows,
    located,
)
from mnemeter.model.scope import SENSITIVITIES
from mnemeter.model.times import NEVER

_STATE_LINES = (b'{"type": "store"', b'{"type": "stored"')
_Seq = Annotated[int, Field(ge=0, le=100_000_000)]
_Space = Annotated[str, StringConstraints(strip_whitespace=False)]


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

    def item(self, stored: Stored | None) -> Item:
        shared = self.model_dump(exclude={"type", "haystack", "memory_type", "role"})
        return Item(**shared, role=self.role and self.role.lower(), type=self.memory_type, stored=stored)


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


class _Store(_StrictLine):
    embedder: Blankable = None
    tunings: dict[str, str] = Field(default_factory=dict)
    """By haystack."""


class _Stored(_Entry):
    seq: _Seq
    previous: _Seq | None = None
    session: _Seq | None = None
    feedback: float = Field(ge=-1, le=1)
    anchored_at: int = Field(gt=-NEVER, lt=NEVER)
    half_life: int = Field(gt=0, lt=NEVER)
    pinned: bool
    lead: _Space = ""
    trail: _Space = ""
    outdated: bool | None = None
    replaced_by: int | None = None
    vectors: tuple[tuple[str, str, str], ...] = ()
    seal: str = ""

    def state(self) -> Stored:
        if max(self.previous or 0, self.session or 0) > self.seq:
            raise ValueError("previous and session cannot come after seq; freeze the store again")
        return Stored(**self.model_dump(exclude={"type", "haystack", "id"}))


_LINES: dict[str, type[Line]] = {
    "dataset": _Header,
    "memory": _Memory,
    "question": _Question,
    "store": _Store,
    "stored": _Stored,
}


def matches(first: Json) -> bool:
    return first.get("type") in _LINES


def load(*paths: Path) -> Dataset:
    """Several files are read as if joined."""
    rows = [row for path in paths for row in json_rows(path)]
    return from_rows(rows, paths[0].stem, sha256_of_data(b"".join(path.read_bytes() for path in paths)))


def sha256_of_data(content: bytes) -> str:
    """A store's own state is left out: feedback or a new embedder changes the system, not the data."""
    lines = content.splitlines(keepends=True)
    return hashlib.sha256(b"".join(line for line in lines if not line.startswith(_STATE_LINES))).hexdigest()


def from_rows(rows: Iterable[tuple[str, Json]], name: str, sha256: str) -> Dataset:
    lines = [(place, _validate(place, row)) for place, row in rows]
    header = next((line for _, line in lines if isinstance(line, _Header)), _Header(type="dataset"))
    tunings = dict(pair for _, line in lines if isinstance(line, _Store) for pair in line.tunings.items())
    haystacks = _haystacks([(place, line) for place, line in lines if isinstance(line, _Entry)], tunings)
    if haystacks:  # counts for the whole file, which a survey adds up over haystacks
        haystacks[0] = replace(haystacks[0], label_counts=header.label_counts)
    name = header.name or name
    embedder = next((line.embedder for _, line in lines if isinstance(line, _Store)), None)
    return Dataset(name, "mnemeter", sha256, header.labelled_by, header.licence, haystacks.__iter__, embedder)


def _validate(place: str, row: Json) -> Line:
    with located(place):
        if row["type"] not in _LINES:
            raise ValueError(f"the type is {row['type']!r}, not 'dataset', 'memory' or 'question'")
        return _LINES[row["type"]].model_validate(row)


def _haystacks(entries: list[tuple[str, _Entry]], tunings: dict[str, str]) -> list[Haystack]:
    builders: dict[str, HaystackBuilder] = {}
    seen: set[str] = set()
    states: dict[tuple[str | None, str], Stored] = {}
    for place, entry in entries:
        if isinstance(entry, _Stored):
            with located(place):
                states[entry.haystack, entry.id] = entry.state()
    data = [(place, entry) for place, entry in entries if not isinstance(entry, _Stored)]
    for place, entry in sorted(data, key=lambda pair: isinstance(pair[1], _Question)):
        name = entry.haystack or "default"
        builder = builders.setdefault(name, HaystackBuilder(name))
        with located(place):
            if isinstance(entry, _Memory):
                state = states.get((entry.haystack, entry.id))
                if state and name in tunings:
                    state = replace(state, tuning=tunings.pop(name))
                builder.add_item(entry.item(state))
            elif isinstance(entry, _Question):
                claim_question_id(entry.id, seen)
                builder.add_question(entry.question())
    return [builder.build() for builder in builders.values()]
