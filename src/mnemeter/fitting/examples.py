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

MADE_OF_OTHERS = MIXED, POOLED, FEW = (
    "notes mixed with talk",
    "all notes in one store",
    "the first ten memories",
)
_STRAYS = 12
_FEW = 10
_MOST_POOLED = 5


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
    groups = list(haystacks.values())
    noted = (group for group in groups if not all(item.thread for item in group[0].items))
    notes = min(noted, key=lambda group: len(group[0].items), default=[])[:_MOST_POOLED]
    talk = next((group for group in groups if all(item.thread for item in group[0].items)), [])
    # Each keeps the number of what it is made from, so cross-validation leaves them out together.
    haystacks[MIXED] = _mixtures(talk, notes)
    haystacks[POOLED] = [_among(one, [other for other in notes if other is not one]) for one in notes]
    haystacks[FEW] = list(map(_start, notes))
    loaded = []
    for name, group in haystacks.items():
        for number, haystack in enumerate(group):
            progress(f"Storing {name}, haystack {number + 1} of {len(group)}")
            system = Mnemeter("default")
            system.add(haystack.items)
            loaded.append(Loaded(name, number, haystack, system))
    return loaded


def _among(haystack: Haystack, others: Sequence[Haystack]) -> Haystack:
    strangers = (replace(item, id=f"{n}/{item.id}") for n, other in enumerate(others) for item in other.items)
    return replace(haystack, items=(*strangers, *haystack.items))


def _start(haystack: Haystack) -> Haystack:
    kept = {item.id for item in haystack.items[:_FEW]}
    questions = tuple(question for question in haystack.questions if question.relevant <= kept)
    return replace(haystack, items=haystack.items[:_FEW], questions=questions)


def _mixtures(talk: Sequence[Haystack], notes: Sequence[Haystack]) -> list[Haystack]:
    """Saved notes and conversation in one bucket, so that neither drowns the other."""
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
    held = {item.text for item in one.haystack.items}
    foreign = (
        other
        for other in loaded
        if other.dataset not in (one.dataset, *MADE_OF_OTHERS)
        and held.isdisjoint(i.text for i in other.haystack.items[:3])
    )
    others = [question for other in foreign for question in other.haystack.questions]
    for question in random.Random(one.number).sample(others, min(_STRAYS, len(others))):
        yield replace(question, relevant=frozenset(), asked_at=None), True


def _example(one: Loaded, question: Question, stray: bool) -> Example:
    found = one.system.hits(question.query, candidates.EFFORT.shortlist)
    found = [pair for pair in found if pair[0].signals]  # not those brought in as replacements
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
