"""LongMemEval: each question has its own haystack of chats. The full file is large, so it is streamed.

A turn's id in reports is `POSITION:SESSION_ID:TURN`, from 0. A question is asked at its `question_date`,
its category is its `question_type`, and an id that ends in `_abs` is unanswerable.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mnemeter.evaluation.datasets.builder import HaystackBuilder, claim_question_id
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Question
from mnemeter.evaluation.datasets.json_files import Json, json_array, located, sha256_of, text_of
from mnemeter.files.spelled_times import parse_time


def matches(first: Json) -> bool:
    return "haystack_sessions" in first


def load(path: Path) -> Dataset:
    def haystacks() -> Iterator[Haystack]:
        seen: set[str] = set()
        for place, instance in json_array(path):
            with located(place):
                claim_question_id(str(instance["question_id"]), seen)
                haystack = _haystack(instance)
            yield haystack

    labelled_by = "the LongMemEval authors (xiaowu0162/LongMemEval)"
    return Dataset(path.stem, "longmemeval", sha256_of([path]), labelled_by, "MIT", haystacks)


def _haystack(instance: Json) -> Haystack:
    question = Question(
        id=str(instance["question_id"]),
        text=text_of(instance, "question"),
        category=instance.get("question_type"),
        asked_at=parse_time(instance["question_date"]),
        answer=str(instance["answer"]) if "answer" in instance else None,
    )
    builder = HaystackBuilder(question.id)
    evidence = set()
    for item, has_answer in _turns(instance):
        builder.add_item(item)
        if has_answer:
            evidence.add(item.id)
    if question.id.endswith("_abs"):
        builder.add_question(question)
    else:
        builder.add_published_question(replace(question, relevant=frozenset(evidence)))
    return builder.build()


def _turns(instance: Json) -> Iterator[tuple[Item, bool]]:
    """Oldest session first. A session's position is part of its name, so a repeated id does no harm."""
    dates = [parse_time(date) for date in instance["haystack_dates"]]
    names, sessions = instance["haystack_session_ids"], instance["haystack_sessions"]
    if not len(dates) == len(names) == len(sessions):
        raise ValueError("haystack_dates, haystack_session_ids and haystack_sessions differ in length")
    for position in sorted(range(len(dates)), key=dates.__getitem__):
        thread = f"{position}:{names[position]}"
        for number, turn in enumerate(sessions[position]):
            text = text_of(turn, "content")
            role = text_of(turn, "role").lower()
            item = Item(f"{thread}:{number}", text, at=dates[position], thread=thread, role=role)
            yield item, bool(turn.get("has_answer"))
