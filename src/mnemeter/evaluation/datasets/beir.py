"""BEIR: a folder with corpus.jsonl, queries.jsonl and a table of graded labels for each split."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import BaseModel, Field

from mnemeter.evaluation.datasets.builder import DROPPED, LEFT_OUT, HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question
from mnemeter.evaluation.datasets.json_files import Filled, Line, json_rows, located, sha256_of
from mnemeter.files.spreadsheets import table_rows
from mnemeter.files.text import text_lines
from mnemeter.model.errors import InvalidInput

_CORPUS, _QUERIES, _QRELS = "corpus.jsonl", "queries.jsonl", "qrels"
_EMPTY = "documents left out as they are empty"


class _Entry(BaseModel):
    model_config = Line.model_config

    id: Filled = Field(alias="_id")
    title: str = ""
    text: str = ""


class _Label(BaseModel):
    query_id: Filled
    corpus_id: Filled
    score: float = Field(allow_inf_nan=False)


def is_part(path: Path) -> bool:
    """Whether `path` is a BEIR folder, or one of the files in it."""
    if path.is_dir():
        return (path / _CORPUS).is_file()
    if path.name in (_CORPUS, _QUERIES):
        return (path.parent / _QRELS).is_dir()
    return path.resolve().parent.name == _QRELS and path.suffix.lower() == ".tsv"


def load(path: Path) -> Dataset:
    """The test split, unless `path` is another split's file."""
    if path.suffix.lower() == ".tsv" and not path.is_dir():
        qrels = path.absolute()
    else:
        qrels = (path if path.is_dir() else path.parent).resolve() / _QRELS / "test.tsv"
    folder = qrels.parent.parent
    files = (folder / _CORPUS, folder / _QUERIES, qrels)
    if missing := [file for file in files if not file.is_file()]:
        others = ", ".join(map(str, sorted(qrels.parent.glob("*.tsv")))) if missing == [qrels] else ""
        remedy = f"Name the split to use: {others}." if others else "Add it."
        raise InvalidInput(f"{folder} is a BEIR folder with no {missing[0].relative_to(folder)}. {remedy}")
    read = cache(lambda: _haystack(folder.name, *files))
    return Dataset(
        name=f"{folder.name} ({qrels.stem})",
        format="beir",
        sha256=sha256_of(files),
        labelled_by="not stated in the files",
        licence="not stated in the files",
        haystacks=lambda: iter([read()]),
    )


def _entries(path: Path) -> Iterator[tuple[str, _Entry]]:
    for place, row in json_rows(path):
        with located(place):
            yield place, _Entry.model_validate(row)


def _relevant(qrels: Path) -> dict[str, set[str]]:
    """For every query of the split. A grade of 0 means judged and not relevant."""
    relevant: dict[str, set[str]] = {}
    for place, row in table_rows(text_lines(qrels), qrels, ("query_id",)):
        with located(place):
            label = _Label.model_validate(row)
        relevant.setdefault(label.query_id, set()).update([label.corpus_id] if label.score >= 1 else [])
    return relevant


def _haystack(name: str, corpus: Path, queries: Path, qrels: Path) -> Haystack:
    builder, relevant = HaystackBuilder(name), _relevant(qrels)
    for place, document in _entries(corpus):
        with located(place):
            if text := "\n".join(filter(None, (document.title, document.text))):
                builder.add_item(Item(document.id, text))
            else:
                builder.label_counts[_EMPTY] += 1
    asked: set[str] = set()
    for place, query in _entries(queries):
        if query.id in relevant:
            with located(place):
                claim_question_id(query.id, asked)
                builder.add_published_question(Question(query.id, query.text, frozenset(relevant[query.id])))
    for query_id in relevant.keys() - asked:
        builder.label_counts.update({DROPPED: len(relevant[query_id]), LEFT_OUT: 1})
    return builder.build()
