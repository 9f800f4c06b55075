"""What the agent is given under each condition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from mnemeter.evaluation.datasets.dataset import Haystack, Item
from mnemeter.evaluation.run.trial import open_trial
from mnemeter.evaluation.systems import SystemSpec
from mnemeter.text.tokens import estimate_tokens

Source = Callable[[Haystack], Iterable[list[str]]]
"""The memories for each question of a haystack, in order."""


def _memory(item: Item) -> str:
    return f"[{item.at:%Y-%m-%d}] {item.spoken_text}" if item.at else item.spoken_text


def nothing(haystack: Haystack) -> list[list[str]]:
    return [[] for _ in haystack.questions]


def recalled(spec: SystemSpec, k: int, haystack: Haystack) -> list[list[str]]:
    """A system that rewrites what it stores gives the agent its own words, not its sources'."""
    texts = {item.id: _memory(item) for item in haystack.items}
    depth = len(haystack.items) if spec.uncut else k
    found = []
    with open_trial(spec, haystack) as trial:
        for question in haystack.questions:
            trial.ask(question, depth)
            entries = list(dict.fromkeys(trial.asked[question.id][0]))[:depth]
            found.append([texts[entry] if isinstance(entry, str) else entry.text for entry in entries])
    return found


def loaded_context(spec: SystemSpec, budget: int, haystack: Haystack) -> list[list[str]]:
    """The text of `load_context`, as one memory."""
    with open_trial(spec, haystack) as trial:
        texts = [trial.context(question, budget) for question in haystack.questions]
    return [[text] if text else [] for text in texts]


def history(budget: int | None, haystack: Haystack) -> Iterator[list[str]]:
    for question in haystack.questions:
        newest_first, spent = [], 0
        for memory in map(_memory, filter(question.trust.allows, reversed(haystack.items))):
            if budget is not None and (spent := spent + estimate_tokens(memory)) > budget:
                break
            newest_first.append(memory)
        yield newest_first[::-1]
