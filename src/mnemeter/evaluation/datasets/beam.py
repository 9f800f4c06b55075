"""BEAM: long chats between a user and an assistant, one folder a chat.

Each message is an item, each batch a thread, and the ability the category. A message with no `time_anchor`
inherits the last one. The generator's trailing marker (`->-> 1,1`) is removed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mnemeter.evaluation.datasets.builder import HaystackBuilder
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question
from mnemeter.evaluation.datasets.json_files import Json, located, read_json, sha256_of, text_of
from mnemeter.files.spelled_times import parse_time
from mnemeter.model.errors import InvalidInput

_GENERATOR_MARKER = re.compile(r"->->\s*\d+,\S+\s*\Z")
_ANSWER_FIELDS = ("answer", "ideal_answer", "ideal_response", "ideal_summary", "expected_compliance")


def matches(first: Json) -> bool:
    return "turns" in first


def load(path: Path) -> Dataset:
    """`path` is a chat's file, its folder, or a folder of such folders."""
    path = path.resolve()
    pairs = [(chat, _questions_file(chat.parent)) for chat in _chat_files(path)]
    return Dataset(
        name=path.name if path.is_dir() else path.parent.name,
        format="beam",
        sha256=sha256_of(file for pair in pairs for file in pair),
        labelled_by="the BEAM authors (mohammadtavakoli78/BEAM)",
        licence="none stated",
        haystacks=lambda: (_haystack(chat, questions) for chat, questions in pairs),
    )


def _chat_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    chats = list(path.glob("chat.json")) or list(path.glob("*/chat.json"))
    if not chats:
        raise InvalidInput(
            f"{path} is a folder with no BEAM chat.json in it or its subfolders, and no BEIR corpus.jsonl. "
            "For any other format, name the file itself."
        )
    return sorted(chats, key=lambda chat: (len(chat.parent.name), chat.parent.name))


def _questions_file(folder: Path) -> Path:
    for place in (folder, folder / "probing_questions"):
        if (file := place / "probing_questions.json").is_file():
            return file
    raise InvalidInput(f"{folder} has a BEAM chat but no probing_questions.json. Put it beside the chat.")


def _haystack(chat: Path, questions: Path) -> Haystack:
    name = chat.parent.name
    builder = HaystackBuilder(name)
    with located(chat):
        for item in _messages(read_json(chat)):
            builder.add_item(item)
    with located(questions):
        for ability, entries in read_json(questions).items():
            add = builder.add_question if ability == "abstention" else builder.add_published_question
            for number, entry in enumerate(entries):
                add(_question(f"{name}-{ability}-{number}", ability, entry))
    return builder.build()


def _messages(batches: list[Json]) -> Iterator[Item]:
    at = None
    for number, batch in enumerate(batches):
        for message in (message for turn in batch["turns"] for message in turn):
            if anchor := message.get("time_anchor"):
                at = parse_time(anchor)
            text = _GENERATOR_MARKER.sub("", text_of(message, "content")).strip()
            role = text_of(message, "role").lower()
            yield Item(_id(message["id"]), text, at=at, thread=str(number), role=role)


def _question(question_id: str, ability: str, entry: Json) -> Question:
    sources = None if ability == "abstention" else entry.get("source_chat_ids")
    parts = sources if isinstance(sources, dict) else {}
    return Question(
        id=question_id,
        text=text_of(entry, "question"),
        relevant=_ids(sources),
        category=ability,
        stale=_ids(parts.get("original_info")) - _ids(parts.get("updated_info")),
        answer=next((str(entry[name]) for name in _ANSWER_FIELDS if entry.get(name)), None),
    )


def _ids(sources: Any) -> frozenset[str]:
    """The ids in lists and dicts nested to any depth."""
    if isinstance(sources, dict):
        return _ids(list(sources.values()))
    if isinstance(sources, list):
        return frozenset().union(*map(_ids, sources))
    return frozenset() if sources is None else frozenset([_id(sources)])


def _id(value: Any) -> str:
    """A file that went through a data frame may spell 12 as 12.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
