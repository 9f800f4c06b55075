"""How much of a data set's evidence `load_context` puts in the prompt."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from statistics import fmean

from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.systems.ours import Mnemeter
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery(Result):
    dataset: str
    sha256: str
    budget: int
    questions: int
    evidence_delivered: float
    """The share of a question's evidence in its context, averaged over questions."""
    all_evidence_delivered: float
    """The share of questions that got all of theirs."""
    mean_tokens: float
    most_tokens: int


def measure_delivery(dataset: Dataset, budget: int, embedder: str | None = None) -> Delivery:
    shares, tokens = [], []
    for haystack in dataset.haystacks():
        with closing(Mnemeter(embedder)) as system:
            system.add(haystack.items)
            for question in haystack.questions:
                context, item_ids = system.context(question.query, budget)
                shares.append(len(question.relevant & item_ids) / len(question.relevant))
                tokens.append(context.total_tokens)
    if not shares:
        raise InvalidInput(f"{dataset.name} has no question with evidence; use a labelled data set.")
    return Delivery(
        dataset=dataset.name,
        sha256=dataset.sha256,
        budget=budget,
        questions=len(shares),
        evidence_delivered=fmean(shares),
        all_evidence_delivered=fmean(share == 1 for share in shares),
        mean_tokens=fmean(tokens),
        most_tokens=max(tokens),
    )
