"""Entities, relations and graph recall."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from mnemeter.api.verbs.catalogue import Verbs, reads, writes
from mnemeter.model import checks, results
from mnemeter.model.filters import Filters
from mnemeter.model.record import Record
from mnemeter.model.results import Edge
from mnemeter.model.scope import Sensitivity
from mnemeter.recall import listing
from mnemeter.recall.graph_walk import recall_graph
from mnemeter.write import entities

Edges = list[Edge]


class Graph(Verbs):
    @writes
    def entity(
        self,
        name: str,
        *,
        aliases: Sequence[str] = (),
        types: Sequence[str] = (),
        sensitivity: Sensitivity | str = "low",
    ) -> Record:
        """The entity with this name or alias, made if there is none. It gains the aliases and types."""
        return entities.entity(
            self._engine, self._view, name, aliases=aliases, types=types, sensitivity=sensitivity
        )

    @writes
    def relate(self, source_id: str, predicate: str, target_id: str, *, weight: float = 1.0) -> Edge:
        """Draw an edge between two records, or set the weight of one already drawn."""
        return entities.relate(self._engine, self._view, source_id, predicate, target_id, weight=weight)

    @reads
    def relations(self, id: str) -> Edges:
        """The edges from a record, then those to it, where this view sees both ends."""
        return entities.relations(self._engine, self._view, id)

    @reads
    def recall_graph(
        self,
        query: str,
        *,
        roots: int = 10,
        nodes: int = 25,
        edges: int = 100,
        hops: int = 1,
        types: Sequence[str] | None = None,
        min_salience: float | None = None,
        redacted: bool = False,
    ) -> results.Graph:
        """The best matches, or for an empty query the most salient records, with their neighbours.

        `roots`, `nodes` and `edges` are upper limits; roots count as nodes. `hops=0` gives only roots.
        """
        filters = Filters.parse(types=types)
        stubs = (
            partial(listing.stub_hits, self._engine, self._view, filters)
            if checks.flag(redacted, "redacted")
            else None
        )
        return recall_graph(
            self._engine,
            self._indexes,
            self._view,
            query,
            filters,
            roots=roots,
            nodes=nodes,
            edges=edges,
            hops=hops,
            min_salience=min_salience,
            stubs=stubs,
        )
