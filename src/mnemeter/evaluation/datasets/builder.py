"""Assemble a haystack from a source's own ids, and hide those ids from the system under test."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from mnemeter.evaluation.datasets.dataset import Haystack, Item, Question

REPAIRED = "evidence ids repaired"
DROPPED = "evidence ids dropped as they match nothing"
LEFT_OUT = "questions left out as they have no evidence"


class HaystackBuilder:
    """Takes items and questions that carry the source's ids. Faults are ValueErrors, for `located`."""

    def __init__(self, haystack_id: str) -> None:
        self.label_counts: Counter[str] = Counter()
        self._id = haystack_id
        self._items: dict[str, Item] = {}
        self._threads: dict[str, str] = {}
        self._questions: list[Question] = []
        self._unanswerable: list[Question] = []

    def __contains__(self, source_id: str) -> bool:
        return source_id in self._items

    def add_item(self, item: Item) -> None:
        if item.id in self._items:
            raise ValueError(f"the id {item.id!r} is used twice; give each memory its own")
        thread = item.thread and self._threads.setdefault(item.thread, self._opaque("t", len(self._threads)))
        self._items[item.id] = replace(item, id=self._opaque("m", len(self._items)), thread=thread)

    def add_question(self, question: Question) -> None:
        """For formats whose labels must be right: an unknown id is an error, no label means unanswerable."""
        if not question.text:
            raise ValueError(f"the question {question.id!r} is blank")
        if unknown := sorted(label for label in question.relevant | question.stale if label not in self):
            raise ValueError(f"{unknown} name no memory in this question's haystack; correct or remove them")
        hidden = replace(question, relevant=self._hide(question.relevant), stale=self._hide(question.stale))
        if question.audited is not None:
            hidden = replace(hidden, audited=self._hide(question.audited))
        (self._questions if question.relevant else self._unanswerable).append(hidden)

    def add_published_question(self, question: Question) -> None:
        """For published labels, which the user cannot fix: what matches nothing is dropped and counted."""
        relevant = self.known(question.relevant)
        self.label_counts[DROPPED] += len(question.relevant - relevant)
        if relevant:
            self.add_question(replace(question, relevant=relevant, stale=self.known(question.stale)))
        else:
            self.label_counts[LEFT_OUT] += 1

    def build(self) -> Haystack:
        return Haystack(
            id=self._id,
            items=tuple(self._items.values()),
            questions=tuple(self._questions),
            unanswerable=tuple(self._unanswerable),
            source_ids={item.id: source_id for source_id, item in self._items.items()},
            label_counts=dict(+self.label_counts),
        )

    def known(self, source_ids: Collection[str]) -> frozenset[str]:
        return frozenset(source_id for source_id in source_ids if source_id in self)

    def _hide(self, source_ids: Iterable[str]) -> frozenset[str]:
        return frozenset(self._items[source_id].id for source_id in source_ids)

    def _opaque(self, prefix: str, position: int) -> str:
        return prefix + hashlib.sha256(f"{self._id!a}/{prefix}/{position}".encode()).hexdigest()[:15]


def claim_question_id(question_id: str, seen: set[str]) -> None:
    """TREC files and paired comparisons join on the question's id, so it is unique across haystacks."""
    if question_id in seen:
        raise ValueError(f"the question id {question_id!r} is used twice; give each question its own")
    seen.add(question_id)
