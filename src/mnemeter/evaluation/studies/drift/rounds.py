"""Rounds of recall, feedback and tuning: do the memories that get the feedback crowd out the rest?

Each store keeps one block of the questions out of its traffic, and is scored on that block alone.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mnemeter.evaluation.datasets.dataset import Haystack, Question
from mnemeter.evaluation.run.outcome import Retrieval
from mnemeter.evaluation.run.trial import open_trial
from mnemeter.evaluation.systems import SystemSpec

POPULAR = 10


@dataclass(frozen=True, slots=True)
class Lesson:
    """What one store was told, and how often it changed for it."""

    popular: frozenset[str]
    """The memories that were most often helpful."""
    adopted: int | None
    """None for a system that cannot be tuned."""


def traffic(questions: Sequence[Question], rounds: int, queries: int, seed: int) -> list[list[Question]]:
    """By Zipf's law: the second most popular question is asked half as often as the first."""
    rng = random.Random(seed)
    ranked = rng.sample(questions, len(questions))
    asked = rng.choices(ranked, [1 / rank for rank in range(1, len(ranked) + 1)], k=queries)
    return [asked[start::rounds] for start in range(rounds)]


def teach(
    spec: SystemSpec,
    haystack: Haystack,
    rounds: Sequence[Sequence[Question]],
    held_out: Sequence[Question],
    k: int,
    tick: Callable[[int], None],
) -> tuple[list[list[Retrieval]], Lesson]:
    """The replies to `held_out` before the first round and after each. Feedback covers what was shown."""
    system = spec.make()
    feedback, tune = (getattr(system, hook, None) for hook in ("feedback", "tune"))
    item_ids = {source_id: item_id for item_id, source_id in haystack.source_ids.items()}
    helped: Counter[str] = Counter()
    adopted = 0
    with open_trial(replace(spec, make=lambda: system), haystack) as trial:

        def ask(questions: Sequence[Question]) -> Iterator[Retrieval]:
            return (trial.ask(question, k) for question in questions)

        replies = [list(ask(held_out))]
        for done, asked in enumerate(rounds, 1):
            for reply in ask(asked):
                helpful = [id for id in reply.ranking if id in reply.question.relevant]
                helped.update(helpful)
                if feedback and reply.ranking:
                    unhelpful = [item_ids[id] for id in reply.ranking if id not in helpful]
                    feedback(reply.question.query, [item_ids[id] for id in helpful], unhelpful)
            adopted += bool(tune and tune())
            replies.append(list(ask(held_out)))
            tick(done)
    popular = frozenset(id for id, _ in helped.most_common(POPULAR))
    return replies, Lesson(popular, adopted if tune else None)
