"""Labelled shortlists, collected by asking the engine as any application would."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mnemeter.evaluation import Dataset, Haystack, Item, Question
from mnemeter.evaluation.systems.ours import Mnemeter
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking import candidates
from mnemeter.recall.ranking.catalogue import KINDS
from mnemeter.recall.ranking.ordering import LIFT
from mnemeter.recall.ranking.ranker import EVIDENCE, Model, using

MIXED = "notes mixed with talk"
_STRAYS = 15


@dataclass(frozen=True, slots=True)
class Example:
    dataset: str
    haystack: int
    signals: dict[str, Array]
    relevant: Array
    """Marks the shortlisted records that are evidence."""
    evidence: int
    """How many there are in all; 0 for a question that the haystack cannot answer."""
    stray: bool
    """Whether the question belongs to another data set altogether."""


@dataclass(frozen=True, slots=True)
class Loaded:
    dataset: str
    number: int
    haystack: Haystack
    system: Mnemeter


def load(datasets: Sequence[Dataset], progress: Callable[[str], object]) -> list[Loaded]:
    haystacks = {dataset.name: list(dataset.haystacks()) for dataset in datasets}
    haystacks[MIXED] = _mixtures(list(haystacks.values()))
    loaded = []
    for name, group in haystacks.items():
        for number, haystack in enumerate(group):
            progress(f"Storing {name}, haystack {number + 1} of {len(group)}")
            system = Mnemeter("default")
            system.add(haystack.items)
            loaded.append(Loaded(name, number, haystack, system))
    return loaded


def _mixtures(datasets: Sequence[Sequence[Haystack]]) -> list[Haystack]:
    """Saved notes and conversation in one bucket, so that neither drowns the other.

    Both halves have the same number as the mixture, so cross-validation leaves all three out together.
    """
    notes = next((group for group in datasets if any(not item.thread for item in group[0].items)), ())
    talk = next((group for group in datasets if all(item.thread for item in group[0].items)), ())
    return [
        replace(
            chat,
            items=chat.items + tuple(map(_renamed, noted.items)),
            questions=chat.questions[:: max(1, len(chat.questions) // len(noted.questions))]
            + tuple(replace(q, relevant=frozenset(f"n{id}" for id in q.relevant)) for q in noted.questions),
            unanswerable=(),
        )
        for chat, noted in zip(talk, notes, strict=False)
        if noted.questions
    ]


def _renamed(item: Item) -> Item:
    return replace(item, id=f"n{item.id}", thread=item.thread and f"n{item.thread}")


def collect(loaded: Sequence[Loaded]) -> list[Example]:
    """Signals do not depend on the weights, so any will do to get them."""
    empty = np.zeros(0, np.float32)
    blank = Model((), empty, empty.reshape(0, 0), empty, empty, np.zeros(2 + len(EVIDENCE)))
    with using(dict.fromkeys(KINDS, blank)):
        return [
            _example(one, question, stray) for one in loaded for question, stray in _questions(one, loaded)
        ]


def _questions(one: Loaded, loaded: Sequence[Loaded]) -> Iterator[tuple[Question, bool]]:
    yield from ((question, False) for question in (*one.haystack.questions, *one.haystack.unanswerable))
    foreign = (
        other for other in loaded if other.dataset not in (one.dataset, MIXED) and one.dataset != MIXED
    )
    others = [question for other in foreign for question in other.haystack.questions]
    for question in random.Random(one.number).sample(others, min(_STRAYS, len(others))):
        yield replace(question, relevant=frozenset(), asked_at=None), True


def _example(one: Loaded, question: Question, stray: bool) -> Example:
    found = one.system.hits(question.query, candidates.EFFORT.shortlist)
    names = sorted({name for hit, _ in found for name in hit.signals if not name.startswith(LIFT)})
    return Example(
        dataset=one.dataset,
        haystack=one.number,
        signals={
            name: np.array([hit.signals.get(name, 0) for hit, _ in found], np.float32) for name in names
        },
        relevant=np.array([not question.relevant.isdisjoint(items) for _, items in found], np.bool_),
        evidence=len(question.relevant),
        stray=stray,
    )
