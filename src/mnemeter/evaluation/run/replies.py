"""Read what a system's search returned, and price it in tokens."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from inspect import iscoroutine
from itertools import accumulate

from mnemeter.evaluation.run.outcome import BUDGETS
from mnemeter.evaluation.systems.protocol import Rewritten
from mnemeter.text.tokens import estimate_tokens

Entry = str | Rewritten


def read_reply(reply: object, known: Collection[str]) -> list[Entry]:
    if iscoroutine(reply):
        reply.close()
        raise TypeError("search is async; make it a plain method that calls asyncio.run")
    if isinstance(reply, str | Mapping | set | frozenset) or not isinstance(reply, Iterable):
        raise TypeError(f"search returned {reply!r:.80}, not a list of ids, best first")
    entries = [_entry(value) for value in reply]
    for entry in entries:
        for item_id in sources_of(entry):
            if not isinstance(item_id, str) or item_id not in known:
                raise ValueError(
                    f"search returned {item_id!r:.80}, which is not the id of an added item, "
                    "so it cannot be scored"
                )
    return entries


def _entry(value: object) -> Entry:
    match value:
        case str():
            return value
        case (
            (str(text), sources)
            | {"text": str(text), "sources": sources}
            | object(text=str(text), sources=sources)
        ) if isinstance(sources, list | tuple | set | frozenset):
            return Rewritten(text, tuple(sources if isinstance(sources, list | tuple) else sorted(sources)))
        case (str(text), None) | {"text": str(text), "sources": None} | object(text=str(text), sources=None):
            return Rewritten(text, ())
    raise ValueError(
        f"search returned {value!r:.80}, which is not the id of an added item, nor (text, [source ids]), "
        "so it cannot be scored"
    )


def sources_of(entry: Entry) -> tuple[str, ...]:
    return (entry,) if isinstance(entry, str) else entry.sources


def price(entries: Iterable[Entry], tokens: Mapping[str, int]) -> dict[str, int]:
    """Each item once, best first, with its cost.

    Rewritten text costs the greater of its own length and that of the sources it is first to cite, and each
    of those takes a rank. So citing an item is never cheaper than returning it.
    """
    costs: dict[str, int] = {}
    owed = 0
    for entry in dict.fromkeys(entries):
        new = {item_id: tokens[item_id] for item_id in sources_of(entry) if item_id not in costs}
        if isinstance(entry, Rewritten):
            owed += max(0, estimate_tokens(entry.text) - sum(new.values()))
        for item_id, cost in new.items():
            costs[item_id], owed = cost + owed, 0
    return costs


def budget_recall(costs: Mapping[str, int], relevant: frozenset[str]) -> dict[int, float]:
    """A budget is filled in rank order, and stops at the first item that does not fit."""
    totals = zip(costs, accumulate(costs.values()), strict=True)
    reached = [total for item_id, total in totals if item_id in relevant]
    return {budget: sum(total <= budget for total in reached) / len(relevant) for budget in BUDGETS}
