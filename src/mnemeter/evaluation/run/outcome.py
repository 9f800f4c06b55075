"""What a run produced, and its scores. Statistics and reports start from here and never call a system."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from mnemeter.evaluation.datasets.dataset import Dataset, Question, Survey
from mnemeter.evaluation.scoring.measures import MEASURES, Cut
from mnemeter.evaluation.systems.protocol import SystemSpec

OWN_K = "k"
BUDGETS = (250, 500, 1000, 2000, 4000)
"""Token budgets at which evidence recall is measured."""


@dataclass(frozen=True, slots=True)
class Cutoffs:
    ks: tuple[int, ...]
    """Ascending."""
    own_k: bool
    """Also cut at each question's own k, or the smallest of `ks` if it has none, as in `recall@k`."""

    @property
    def labels(self) -> list[str]:
        return [*map(str, self.ks), *([OWN_K] if self.own_k else [])]

    def of(self, question: Question) -> dict[str, int]:
        return {label: question.k or self.ks[0] if label == OWN_K else int(label) for label in self.labels}


@dataclass(frozen=True, slots=True)
class Retrieval:
    """One system's reply to one question. All ids here, the question's too, are the data set's own."""

    haystack: str
    question: Question
    ranking: tuple[str, ...]
    tokens: tuple[int, ...]
    seconds: float
    top_score: float | None = None
    """How sure the system is of its best result, if it says."""
    budget_recall: Mapping[int, float] = field(default_factory=dict)
    """Evidence recall within each of `BUDGETS`. Empty for an unanswerable question."""
    uncited: int = 0
    """Results that were text with no source ids."""

    def cut(self, k: int) -> Cut:
        return Cut(k, self.ranking[:k], self.question.relevant, self.tokens[:k])


@dataclass(frozen=True, slots=True)
class Scored:
    retrieval: Retrieval
    metrics: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Mean:
    mean: float
    n: int


@dataclass(frozen=True, slots=True)
class SystemResult:
    """A system that failed has a `failure` and no scores at all, so that it cannot pass for a weak one."""

    spec: SystemSpec
    scored: tuple[Scored, ...] = ()
    ingest_seconds: float = 0.0
    failure: str | None = None
    runs: tuple[Mapping[str, float], ...] = ()
    """Each run's metric means. Every other field describes the first run."""
    unanswerable: tuple[Retrieval, ...] = ()
    rewrites: bool = False
    """It returned its own text with source ids, so compare it by `budget_recall`."""

    @property
    def metrics(self) -> dict[str, Mean]:
        return means(self.scored)


@dataclass(frozen=True, slots=True)
class Evaluation:
    dataset: Dataset
    survey: Survey
    cutoffs: Cutoffs
    systems: Mapping[str, SystemResult]

    @property
    def failures(self) -> dict[str, str]:
        return {name: result.failure for name, result in self.systems.items() if result.failure}


def unscorable(retrievals: Sequence[Retrieval]) -> str | None:
    """Why these replies have no score. Text that cites nothing may well be right, so 0 would be false."""
    if any(one.uncited for one in retrievals) and not any(one.ranking for one in retrievals):
        return (
            "cannot be scored: search returned text with no source ids. Return (text, [ids of the items "
            "it came from]), or judge the text itself with `mnemeter tasks`."
        )
    return None


def score(retrieval: Retrieval, cutoffs: Cutoffs, *, uncut: bool = False) -> Scored:
    metrics = {}
    for label, k in cutoffs.of(retrieval.question).items():
        cut = retrieval.cut(max(len(retrieval.ranking), 1) if uncut else k)
        metrics.update({f"{measure.name}@{label}": measure.score(cut) for measure in MEASURES})
    return Scored(retrieval, metrics)


def means(scored: Iterable[Scored]) -> dict[str, Mean]:
    """Every question counts the same."""
    columns: dict[str, list[float]] = {}
    for row in scored:
        for name, value in row.metrics.items():
            columns.setdefault(name, []).append(value)
    return {name: Mean(fmean(values), len(values)) for name, values in columns.items()}
