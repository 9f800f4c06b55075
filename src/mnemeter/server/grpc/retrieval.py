"""The three calls that only read."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from mnemeter.api.memory import Memory
from mnemeter.model.errors import Forbidden
from mnemeter.model.record import Record
from mnemeter.model.results import Node
from mnemeter.server.auth.access import Caller
from mnemeter.server.grpc.descriptors import Json, build
from mnemeter.server.grpc.inbound import graph_arguments
from mnemeter.server.grpc.outbound import Budget, edge_message, record_message, time
from mnemeter.server.grpc.reach import Trust, find, reader, within

_SELECTABLE = ("competence", "plan_graph")
_USAGE = ("tokens_stored", "total_recalls", "most_accessed")

Render = Callable[[Record], Any]


def retrieve_by_id(caller: Caller, request: Any) -> Json:
    trust, view = Trust.parse(request), reader(caller, "get")
    record = view.get(request.id)
    if not trust.allows(record):
        raise Forbidden("The trust context does not cover this record; raise its level or list its scope.")
    return {"record": record_message(within(view, trust), record)}


def retrieve_graph(caller: Caller, request: Any) -> Json:
    trust, arguments = Trust.parse(request), graph_arguments(request)
    view, widest = reader(caller, "recall_graph", trust), reader(caller, "get")
    graph = view.recall_graph(request.task_descriptor, redacted=True, **arguments)
    # A stub must not tell of a record that the key itself cannot read.
    found = [
        node
        for node in graph.nodes
        if trust.covers(node.record) and (not node.record.redacted or find(widest, node.record.id))
    ]
    render, budget = partial(record_message, within(view, trust)), Budget()
    nodes = budget.take(_node_message(node, render) for node in found)
    sent = {node.record.id for node in nodes}
    return {
        "nodes": nodes,
        "root_ids": [id for id in graph.root_ids if id in sent],
        "edges": budget.take(edge_message(one) for one in graph.edges if {one.source, one.target} <= sent),
        "selection": _selection(view, request, trust, render, budget),
    }


def get_metrics(caller: Caller, _: Any) -> Json:
    metrics = reader(caller, "metrics").metrics()
    snapshot = {name: value for name, value in metrics.to_dict().items() if name not in _USAGE}
    snapshot["collected_at"] = time(metrics.collected_at)
    return {"snapshot": build("MetricsResponse", {"snapshot": snapshot}).snapshot}


def _node_message(node: Node, render: Render) -> Any:
    message = build("GraphNode", {"root": node.root, "hop": node.hop})
    message.record.CopyFrom(render(node.record))
    return message


def _selection(view: Memory, request: Any, trust: Trust, render: Render, budget: Budget) -> Json | None:
    types = [name for name in _SELECTABLE if name in (request.memory_types or _SELECTABLE)]
    if not types or not request.task_descriptor.strip():
        return None
    choice = view.select(request.task_descriptor, types=types)
    selected = budget.take(
        render(one) for one in choice.selected if trust.covers(one) and one.salience >= request.min_salience
    )
    if not selected:
        return None
    scores = {one.id: choice.scores[one.id] for one in selected}
    return {
        "selected": selected,
        "scores": scores,
        "confidence": max(scores.values()),
        "needs_more": choice.needs_more or choice.selected[0].id not in scores,
    }
