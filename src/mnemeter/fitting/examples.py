"""Labelled shortlists, collected by asking the engine as any application would."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mnemeter.evaluation import Dataset, Haystack, Question
from mnemeter.evaluation.systems.engine import Mnemeter
from mnemeter.recall import candidates
from mnemeter.recall.keywords import Array
from mnemeter.recall.ordering import LIFT
from mnemeter.recall.ranker import EVIDENCE, Model, using

KINDS = ("tokens", "vectors", "keywords")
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
    loaded = []
    for dataset in datasets:
        for number, haystack in enumerate(dataset.haystacks()):
            progress(f"Storing {dataset.name}, haystack {number + 1}")
            system = Mnemeter("default")
            system.add(haystack.items)
            loaded.append(Loaded(dataset.name, number, haystack, system))
    return loaded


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
    others = [q for other in loaded if other.dataset != one.dataset for q in other.haystack.questions]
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
