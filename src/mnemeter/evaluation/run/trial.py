"""One fresh system on one haystack: the only place where the harness calls a system."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from inspect import iscoroutinefunction
from itertools import accumulate
from time import perf_counter
from typing import Any

from mnemeter.evaluation.datasets.dataset import Haystack, Question, Trust
from mnemeter.evaluation.run.outcome import BUDGETS, Retrieval
from mnemeter.evaluation.run.replies import Entry, budget_recall, price, read_reply, sources_of
from mnemeter.evaluation.systems.protocol import Rewritten, System, SystemSpec
from mnemeter.evaluation.systems.run_file import RunFile
from mnemeter.text.tokens import estimate_tokens


class Trial:
    def __init__(self, system: System, haystack: Haystack) -> None:
        if iscoroutinefunction(system.add):
            raise TypeError("add is async; make it a plain method that calls asyncio.run")
        self._system = system
        self._haystack = haystack
        self._tokens = {item.id: estimate_tokens(item.spoken_text) for item in haystack.items}
        self._hidden_from = cache(self._find_hidden)
        self.asked: dict[str, tuple[list[Entry], int]] = {}
        self.rewrites = False
        started = perf_counter()
        system.add(list(haystack.items))
        self.ingest_seconds = perf_counter() - started

    def ask(self, question: Question, depth: int) -> Retrieval:
        """Exactly one search."""
        entries, seconds, top_score = self._search(question, depth)
        self.asked[question.id] = entries, depth
        costs = list(price(entries, self._tokens).items())[:depth]
        ranking = tuple(self._haystack.source_ids[item_id] for item_id, _ in costs)
        tokens = tuple(cost for _, cost in costs)
        labelled = with_source_ids(question, self._haystack)
        uncited = sum(not sources_of(entry) for entry in entries)
        return Retrieval(self._haystack.id, labelled, ranking, tokens, seconds, top_score, uncited=uncited)

    def context(self, question: Question, budget: int) -> str:
        """Only of mnemeter, fresh or live."""
        system: Any = self._system
        return str(system.context_text(question.query, budget))

    def budget_recall(self, question: Question) -> dict[int, float]:
        """After `ask`. Extends its ranking with a deeper search, if that can add anything."""
        entries, depth = self.asked[question.id]
        spent = sum(price(entries, self._tokens).values())
        if depth < self._budget_depth and len(entries) >= depth and spent < max(BUDGETS):
            entries = entries + self._search(question, self._budget_depth)[0]
        return budget_recall(price(entries, self._tokens), question.relevant)

    @cached_property
    def _budget_depth(self) -> int:
        """The most items that the largest budget can hold."""
        return sum(total <= max(BUDGETS) for total in accumulate(sorted(self._tokens.values())))

    @cached_property
    def _item_ids(self) -> dict[str, str]:
        return {source_id: item_id for item_id, source_id in self._haystack.source_ids.items()}

    def _find_hidden(self, trust: Trust) -> frozenset[str]:
        return frozenset(item.id for item in self._haystack.items if not trust.allows(item))

    def _search(self, question: Question, depth: int) -> tuple[list[Entry], float, float | None]:
        """Trust applies before the cut: the system is asked for as many more as could be taken away."""
        hidden = self._hidden_from(question.trust)
        started = perf_counter()
        reply = self._call(question, depth + len(hidden))
        if isinstance(reply, Iterator):  # a generator does its work when it is read
            reply = list(reply)
        seconds = perf_counter() - started
        entries = read_reply(reply, self._tokens)
        self.rewrites |= any(isinstance(entry, Rewritten) for entry in entries)
        allowed = [entry for entry in entries if hidden.isdisjoint(sources_of(entry))]
        return allowed, seconds, self._top_score() if allowed[:1] == entries[:1] else None

    def _call(self, question: Question, k: int) -> object:
        if isinstance(self._system, RunFile):
            return self._system.ranking(question.id, self._item_ids)
        search_query = getattr(self._system, "search_query", None)
        return search_query(question.query, k) if search_query else self._system.search(question.text, k)

    def _top_score(self) -> float | None:
        hook = getattr(self._system, "top_score", None)
        score = hook() if callable(hook) else None
        return float(score) if score is not None and math.isfinite(score) else None


def with_source_ids(question: Question, haystack: Haystack) -> Question:
    def named(item_ids: frozenset[str]) -> frozenset[str]:
        return frozenset(haystack.source_ids[item_id] for item_id in item_ids)

    audited = None if question.audited is None else named(question.audited)
    return replace(question, relevant=named(question.relevant), stale=named(question.stale), audited=audited)


@contextmanager
def open_trial(spec: SystemSpec, haystack: Haystack) -> Iterator[Trial]:
    system = spec.make()
    close = getattr(system, "close", lambda: None)
    try:
        yield Trial(system, haystack)
    except BaseException:
        with suppress(Exception):  # the first fault is the one to report
            close()
        raise
    close()
