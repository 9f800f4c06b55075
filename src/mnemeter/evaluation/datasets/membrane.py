"""Membrane's JSONL, with and without `memory_type`: one haystack, each query with its own k and trust."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from mnemeter.evaluation.datasets.builder import HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.dataset import Dataset, Item, Question, Trust
from mnemeter.evaluation.datasets.json_files import (
    Blankable,
    Filled,
    Json,
    Line,
    MemoryType,
    Names,
    json_rows,
    located,
    sha256_of,
)
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.scope import SENSITIVITIES

_DEFAULT_TYPES = tuple(name for name in MEMORY_TYPES if name != "entity")


class _Record(Line):
    key: Filled
    text: Filled
    memory_type: MemoryType = "semantic"
    sensitivity: str = ""
    scope: Blankable = None
    tags: Names = ()

    def item(self) -> Item:
        level = _level(self.sensitivity)
        return Item(
            self.key, self.text, project=self.scope, sensitivity=level, tags=self.tags, type=self.memory_type
        )


class _Trust(BaseModel):
    max_sensitivity: str = ""
    scopes: Names | None = None


class _Query(Line):
    key: Filled
    text: Filled
    expected: Names
    k: int = 0
    trust: _Trust = _Trust()
    memory_types: tuple[MemoryType, ...] = ()

    def question(self) -> Question:
        level = _level(self.trust.max_sensitivity)
        trust = Trust(self.trust.scopes or (), level, self.memory_types or _DEFAULT_TYPES)
        own_k = self.k if self.k > 0 else None
        return Question(self.key, self.text, frozenset(self.expected), k=own_k, trust=trust)


def _level(name: str) -> str:
    """Membrane reads a blank or unknown level as low."""
    name = name.strip().lower()
    return name if name in SENSITIVITIES else "low"


def matches(first: Json) -> bool:
    return first.get("type") in ("record", "query")


def load(path: Path) -> Dataset:
    builder = HaystackBuilder("membrane")
    seen: set[str] = set()
    for place, row in sorted(json_rows(path), key=lambda line: line[1]["type"] == "query"):
        with located(place):
            if row["type"] == "record":
                builder.add_item(_Record.model_validate(row).item())
            elif row["type"] == "query":
                question = _Query.model_validate(row).question()
                claim_question_id(question.id, seen)
                builder.add_question(question)
            else:
                raise ValueError(f"the type is {row['type']!r}, not 'record' or 'query'")
    haystack = builder.build()
    # Anyone can write this format, and it has no place to say who did.
    unknown = "not stated in the file"
    return Dataset(path.stem, "membrane", sha256_of([path]), unknown, unknown, lambda: iter([haystack]))
