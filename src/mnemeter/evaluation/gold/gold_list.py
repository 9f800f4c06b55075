"""A gold list: queries and the ids of the memories that they should return, in JSON, CSV or Python."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, PositiveInt

from mnemeter.evaluation.datasets.builder import claim_question_id
from mnemeter.evaluation.datasets.dataset import Item, Question, Trust
from mnemeter.evaluation.datasets.json_files import Filled, Line, Names, Sensitivity, located
from mnemeter.evaluation.gold.python_list import is_python_list, python_rows
from mnemeter.files.objects import Json, Row, folded
from mnemeter.files.spelled_times import parse_stamp, parse_zone
from mnemeter.files.spreadsheets import find_header, is_json, read_rows
from mnemeter.files.text import read_text
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Record
from mnemeter.model.scope import SENSITIVITIES, BucketName

BUCKET_FIELDS = ("tenant", "user", "agent")
_SCOPE_FIELDS = (*BUCKET_FIELDS, "project", "max_sensitivity")
_QUERY_COLUMNS = ("query", "question")
_TOTALS = ("total", "totals", "grand total", "sum")
_WRAPPERS = ("queries", "questions", "gold")
_ALIASES = {
    "question": "query",
    "expected": "should_return",
    "relevant": "should_return",
    "at": "asked_at",
    "time": "asked_at",
    "labeled_by": "labelled_by",
    **{f"{name}_id": name for name in (*BUCKET_FIELDS, "project")},
}
_BETWEEN_LABELS = re.compile(r"""[\s,;|\[\]"']+""")


def _labels(value: Any) -> Any:
    """A cell may hold `a b`, `a; b`, or a list as JSON or Python writes it."""
    return [label for label in _BETWEEN_LABELS.split(value) if label] if isinstance(value, str) else value


class Fields(BaseModel):
    model_config = Line.model_config

    query: Filled
    should_return: Annotated[Names, BeforeValidator(_labels)] = ()
    id: str | None = None
    tenant: str = ""
    user: str = ""
    agent: str = ""
    project: str | None = None
    max_sensitivity: Sensitivity = SENSITIVITIES[-1]
    asked_at: datetime | None = None
    answer: str | None = None
    category: str | None = None
    k: PositiveInt | None = None
    labelled_by: str | None = None
    made_from: str | None = None

    @property
    def bucket(self) -> BucketName:
        return self.tenant, self.user, self.agent

    @property
    def question(self) -> Question:
        """Without its labels."""
        trust = Trust((self.project,) if self.project else (), self.max_sensitivity)
        return Question(self.id or "", self.query, asked_at=self.asked_at, trust=trust)

    def sees(self, record: Record) -> bool:
        item = Item(record.id, record.text, project=record.scope.project, sensitivity=record.sensitivity)
        return self.question.trust.allows(item)


@dataclass(frozen=True, slots=True)
class Entry:
    place: str
    id: str
    fields: Fields


def read_gold(path: Path, scope: Mapping[str, str], timezone: str) -> list[Entry]:
    """`scope` fills in what a row leaves out.

    `question` also names the query, and `expected` or `relevant` the labels. In JSON the rows may be under
    `queries`, and a row's scope may be one object under `scope`.
    """
    rows = _rows(read_text(path), path)
    entries = _entries(rows, scope, timezone)
    for (place, row), entry in zip(rows, entries, strict=True):
        # A short CSV row or a misspelt field must not pass for "nothing should be returned".
        if not any(_ALIASES.get(name, name) == "should_return" for name in row):
            raise InvalidInput(
                f"{place} has no should_return for {entry.fields.query!r:.80}. Give the memories' ids, or "
                "leave it empty if none answers; `mnemeter label` helps to find them."
            )
        if entry.fields.query.lower().rstrip(":") in _TOTALS and not entry.fields.should_return:
            raise InvalidInput(f"{place} looks like a spreadsheet's total, not a query. Remove the row.")
    return entries


def read_queries(path: Path, scope: Mapping[str, str], timezone: str) -> list[Entry]:
    """A gold list that needs no labels, or plain text with one query a line."""
    text = read_text(path)
    if is_json(text) or is_python_list(text) or find_header(text, _QUERY_COLUMNS):
        return _entries(_rows(text, path), scope, timezone)
    lines = enumerate(text.splitlines(), 1)
    rows = [(f"{path}, line {number}", {"query": line}) for number, line in lines if line.strip()]
    return _entries(rows, scope, timezone)


def looks_like_gold(path: Path) -> bool:
    try:
        return bool(read_gold(path, {}, "UTC"))
    except InvalidInput:
        return False


def _rows(text: str, path: Path) -> list[Row]:
    if is_python_list(text) and not is_json(text):
        return list(python_rows(text, path))
    return read_rows(text, path, _QUERY_COLUMNS, _WRAPPERS)


def _entries(rows: Iterable[Row], scope: Mapping[str, str], timezone: str) -> list[Entry]:
    parse_zone(timezone)  # so that a wrong zone is not blamed on a row
    entries = []
    seen: set[str] = set()
    for number, (place, row) in enumerate(rows, 1):
        with located(place):
            given = _known_fields(row)
            try:
                given["asked_at"] = parse_stamp(given.get("asked_at"), timezone)
            except InvalidInput as error:
                raise InvalidInput(f"{place}: {error}") from None
            fields = Fields.model_validate({**scope, **given})
            entry = Entry(place, fields.id or f"q{number}", fields)
            claim_question_id(entry.id, seen)
        entries.append(entry)
    return entries


def _known_fields(row: Json) -> Json:
    """Other fields, such as notes, are passed over, unless they look like a slip of the keyboard."""
    fields: Json = {}
    for written, value in (*row.items(), *_scope(row.get("scope")).items()):
        name = _ALIASES.get(written, written)
        if name not in Fields.model_fields:
            if meant := get_close_matches(name, Fields.model_fields, 1, cutoff=0.8):
                raise ValueError(f"the field {written!r} is unknown; did you mean {meant[0]!r}?")
        elif value is not None and str(value).strip() and str(fields.setdefault(name, value)) != str(value):
            raise ValueError(f"{name} is given twice, with different values; keep one")
    return fields


def _scope(value: Any) -> Json:
    if not value:
        return {}
    if isinstance(value, dict):
        scope = folded(value)
        if all(_ALIASES.get(name, name) in _SCOPE_FIELDS for name in scope):
            return scope
    raise ValueError(f"scope must be an object of {', '.join(_SCOPE_FIELDS)}; in a table, make each a column")
