"""One fresh system on one haystack: the only place where the harness calls a system."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from time import perf_counter

from mnemeter.evaluation.data import Haystack, Query, Question, Trust
from mnemeter.evaluation.measures import count_tokens
from mnemeter.evaluation.results import Retrieval
from mnemeter.evaluation.systems.protocol import System, SystemSpec


class Trial:
    def __init__(self, system: System, haystack: Haystack) -> None:
        self._system = system
        self._haystack = haystack
        self._tokens = {item.id: count_tokens(item.spoken_text) for item in haystack.items}
        self._hidden_from = cache(self._find_hidden)
        started = perf_counter()
        system.add(list(haystack.items))
        self.ingest_seconds = perf_counter() - started

    def ask(self, question: Question, depth: int) -> Retrieval:
        """Trust applies before the cut: the system is asked for as many more as could be taken away."""
        hidden = self._hidden_from(question.trust)
        started = perf_counter()
        returned = self._search(question.query, depth + len(hidden))
        seconds = perf_counter() - started
        ranking = [item_id for item_id in dict.fromkeys(returned) if item_id not in hidden][:depth]
        source_id = self._haystack.source_ids.__getitem__
        labelled = replace(
            question,
            relevant=frozenset(map(source_id, question.relevant)),
            stale=frozenset(map(source_id, question.stale)),
        )
        tokens = tuple(self._tokens[item_id] for item_id in ranking)
        return Retrieval(self._haystack.id, labelled, tuple(map(source_id, ranking)), tokens, seconds)

    def _find_hidden(self, trust: Trust) -> frozenset[str]:
        return frozenset(item.id for item in self._haystack.items if not trust.allows(item))

    def _search(self, query: Query, k: int) -> list[str]:
        search_query = getattr(self._system, "search_query", None)
        returned = list(search_query(query, k) if search_query else self._system.search(query.text, k))
        for item_id in returned:
            if not isinstance(item_id, str) or item_id not in self._tokens:
                raise ValueError(f"search returned {item_id!r:.80}, which is not the id of an added item")
        return returned


@contextmanager
def open_trial(spec: SystemSpec, haystack: Haystack) -> Iterator[Trial]:
    system = spec.make()
    try:
        yield Trial(system, haystack)
    finally:
        if close := getattr(system, "close", None):
            close()
