"""Graph recall: ranked roots, and a bounded walk outwards from them."""

from __future__ import annotations

import heapq
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from mnemeter.engine import Engine
from mnemeter.model import checks, limits
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit, Record
from mnemeter.model.results import Edge, Graph, Node
from mnemeter.model.scope import BucketName, View
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.search import recall
from mnemeter.store import records, relations
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.clauses import equal, negated
from mnemeter.store.database import Clause, Session, all_of
from mnemeter.store.rows import Row
from mnemeter.store.shadowing import shadowed
from mnemeter.store.trail import EdgeRow
from mnemeter.text.marks import break_mark_runs

_FADE = 0.5
_NAMED_SCORE = 0.5
_WORDS = re.compile(r"\w+[+#]*")
_SALIENCE_COLUMNS = ("seq", "type", "pinned", "salience", "anchored_at", "half_life", "salience_floor")

_Place = tuple[BucketName, int]


@dataclass(frozen=True, slots=True)
class _Source:
    """One bucket, as far as the view reads it."""

    session: Session
    bucket: Bucket
    views: list[View]
    overridden: list[int]
    now: int

    def current(self, filters: Filters | None = None) -> Clause:
        matching = records.matching(self.session, self.bucket, filters or Filters(), self.now)
        standing = negated(self.session.among("seq", self.overridden))
        return all_of([records.visible_to(self.views), *matching, standing])

    def seqs(self, *clauses: Clause) -> list[int]:
        return records.select_seqs(self.session, self.bucket, self.current(), *clauses)

    def record(self, seq: int) -> Record:
        return records.by_seq(self.session, self.bucket, [seq])[seq].to_record(self.bucket.name, self.now)


@dataclass(slots=True)
class _Walk:
    sources: dict[BucketName, _Source]
    most_nodes: int
    most_edges: int
    nodes: dict[_Place, Node] = field(default_factory=dict)
    edges: dict[tuple[BucketName, EdgeRow], None] = field(default_factory=dict)

    def start(self, roots: list[Node]) -> None:
        for root in roots:
            scope = root.record.scope
            name = (scope.tenant or "", scope.user or "", scope.agent or "")
            # A root may have been retired or erased since it was ranked.
            for seq in self.sources[name].seqs(equal(id=root.record.id)) if name in self.sources else ():
                self.nodes[name, seq] = root

    def step(self, hop: int) -> bool:
        """Add the best neighbours of the last hop, each with the edge that leads to it."""
        before = len(self.nodes)
        offers = [offer for name in self.sources for offer in self._offers(name, hop - 1)]
        for score, seq, name, edge in sorted(offers, key=lambda offer: offer[:2], reverse=True):
            if len(self.nodes) >= self.most_nodes or len(self.edges) >= self.most_edges:
                break
            if (name, seq) not in self.nodes:
                self.nodes[name, seq] = Node(
                    record=self.sources[name].record(seq), root=False, hop=hop, score=score
                )
                self.edges[name, edge] = None
        return len(self.nodes) > before

    def _offers(self, name: BucketName, hop: int) -> list[tuple[float, int, BucketName, EdgeRow]]:
        source = self.sources[name]
        frontier = {
            seq: node.score for (at, seq), node in self.nodes.items() if at == name and node.hop == hop
        }
        offers = [
            (frontier[near] * edge.weight * _FADE, far, name, edge)
            for edge in relations.edges_around(source.session, source.bucket, list(frontier))
            for near, far in ((edge.source, edge.target), (edge.target, edge.source))
            if near in frontier
        ]
        seen = set(source.seqs(source.session.among("seq", sorted({offer[1] for offer in offers}))))
        return [offer for offer in offers if offer[1] in seen]

    def joining_edges(self) -> list[Edge]:
        """The edges walked, then any others between the nodes, up to the limit."""
        ids = {
            name: {seq: node.record.id for (at, seq), node in self.nodes.items() if at == name}
            for name in self.sources
        }
        for name, source in self.sources.items():
            for edge in relations.edges_around(source.session, source.bucket, list(ids[name])):
                if edge.source in ids[name] and edge.target in ids[name]:
                    self.edges[name, edge] = None
        return [relations.to_edge(edge, ids[name]) for name, edge in list(self.edges)[: self.most_edges]]


def recall_graph(
    engine: Engine,
    indexes: IndexCache,
    view: View,
    query: object,
    filters: Filters,
    *,
    roots: object,
    nodes: object,
    edges: object,
    hops: object,
    min_salience: object,
    stubs: Callable[[int], list[Hit]] | None,
) -> Graph:
    """`stubs` gives up to so many redacted records, for the places that real roots leave."""
    text = checks.string(query, "query", limits.QUERY_BYTES).strip()
    most_nodes, most_edges, depth = (
        checks.count(nodes, "nodes"),
        checks.count(edges, "edges", 0),
        checks.count(hops, "hops", 0),
    )
    wanted = min(checks.count(roots, "roots"), most_nodes)
    floor = 0.0 if min_salience is None else checks.number(min_salience, "min_salience", 0)
    ranked = _recalled(engine, indexes, view, text, filters, wanted, floor) if text else []
    with engine.database.read() as session:
        walk = _Walk(_sources(session, view, engine.now()), most_nodes, most_edges)
        for source in walk.sources.values():
            ranked += _named(source, text, filters) if text else _most_salient(source, filters, wanted)
        walk.start(_best([root for root in ranked if root.record.salience >= floor])[:wanted])
        for hop in range(1, depth + 1):
            if not walk.step(hop):
                break
        joining = walk.joining_edges()
    first = [node for node in walk.nodes.values() if node.root]
    rest = [node for node in walk.nodes.values() if not node.root]
    if stubs is not None and (spare := min(wanted - len(first), most_nodes - len(walk.nodes))):
        first += [_root(stub.record, 0.0) for stub in stubs(spare)]
    return Graph(nodes=first + rest, edges=joining, root_ids=[node.record.id for node in first])


def _sources(session: Session, view: View, now: int) -> dict[BucketName, _Source]:
    overridden = shadowed(session, view, None, now)
    return {
        name: _Source(session, bucket, views, overridden.get(name, []), now)
        for name, views in view.by_bucket().items()
        if (bucket := find_bucket(session, name))
    }


def _root(record: Record, score: float) -> Node:
    return Node(record=record, root=True, hop=0, score=score)


def _best(roots: list[Node]) -> list[Node]:
    best: dict[str, Node] = {}
    for root in sorted(roots, key=lambda root: -root.score):
        best.setdefault(root.record.id, root)
    return list(best.values())


def _recalled(
    engine: Engine, indexes: IndexCache, view: View, text: str, filters: Filters, wanted: int, floor: float
) -> list[Node]:
    """The best hits that are salient enough, looking further down until there are enough."""
    k = wanted
    while True:
        hits = recall(engine, indexes, view, text, filters, k=k, min_score=None)
        roots = [_root(hit.record, hit.score) for hit in hits if hit.record.salience >= floor]
        if len(roots) >= wanted or len(hits) < k or k == limits.K:
            return roots
        k = min(k * 8, limits.K)


def _named(source: _Source, query: str, filters: Filters) -> list[Node]:
    """Entities whose name or alias is the query, or whole words of it."""
    if filters.types is not None and "entity" not in filters.types:
        return []
    whole = relations.folded(break_mark_runs(query))
    words = _spaced(whole)
    vocabulary = set(words.split())

    def is_said(name: str) -> bool:
        parts = _WORDS.findall(name)  # the set spares most names a search of a long query
        return bool(parts) and vocabulary.issuperset(parts) and _spaced(name) in words

    scores = {
        seq: 1.0 if whole in names else _NAMED_SCORE
        for seq, names in relations.entity_names(source.session, source.bucket, source.views, source.now)
        if whole in names or any(map(is_said, names))
    }
    return [_root(source.record(seq), score) for seq, score in sorted(scores.items())]


def _spaced(text: str) -> str:
    return f" {' '.join(_WORDS.findall(text))} "


def _most_salient(source: _Source, filters: Filters, wanted: int) -> list[Node]:
    stored = records.values(source.session, source.bucket, _SALIENCE_COLUMNS, source.current(filters))
    rows = (
        Row(text="", project="", at=0, id="", **dict(zip(_SALIENCE_COLUMNS, values, strict=True)))
        for values in stored
    )
    best = heapq.nlargest(wanted, ((row.salience_at(source.now), row.seq) for row in rows))
    return [_root(source.record(seq), salience) for salience, seq in best]
