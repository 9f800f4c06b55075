"""The eight calls that write."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import Record
from mnemeter.server.auth.access import Caller
from mnemeter.server.grpc.descriptors import Json
from mnemeter.server.grpc.inbound import attribution, capture_arguments, successor_arguments
from mnemeter.server.grpc.outbound import Budget, edge_message, record_message
from mnemeter.server.grpc.reach import find, reader, writer, writer_of


class AlreadyExists(Conflict):
    """A supplied record has the id of a stored one."""


def capture_memory(caller: Caller, request: Any) -> Json:
    view = writer(caller, "capture", request.scope)
    captured, budget = view.capture(**capture_arguments(request)), Budget()
    (primary,) = budget.take([record_message(view, captured.record)])
    return {
        "primary_record": primary,
        "created_records": budget.take(record_message(view, one) for one in captured.created),
        "edges": budget.take(map(edge_message, captured.edges)),
    }


def supersede(caller: Caller, request: Any) -> Json:
    return _revise(caller, "supersede", [request.old_id], request.new_record, request)


def fork(caller: Caller, request: Any) -> Json:
    return _revise(caller, "fork", [request.source_id], request.forked_record, request)


def merge(caller: Caller, request: Any) -> Json:
    if not 1 <= len(request.ids) <= limits.K:
        raise InvalidInput(f"ids has {len(request.ids)} entries; name 1 to {limits.K} records to merge.")
    return _revise(caller, "merge", list(request.ids), request.merged_record, request)


def retract(caller: Caller, request: Any) -> Json:
    (record,) = _revisable(caller, [request.id])
    view = writer_of(caller, "retract", [record])
    with suppress(Conflict):  # already withdrawn, which Membrane's callers expect to succeed
        view.retract(record.id, **attribution(request))
    return {}


def contest(caller: Caller, request: Any) -> Json:
    view = writer_of(caller, "contest", _revisable(caller, [request.id]))
    arguments, ref = attribution(request), request.contesting_ref
    rival = find(view, ref)
    if ref and rival is None:
        arguments["reason"] = f"{request.rationale} (contested by {ref})".lstrip()
    view.contest(request.id, by=rival.id if rival else None, **arguments)
    return {}


def reinforce(caller: Caller, request: Any) -> Json:
    record = reader(caller, "get").get(request.id)
    writer_of(caller, "reinforce", [record]).reinforce(record.id, **attribution(request))
    return {}


def penalize(caller: Caller, request: Any) -> Json:
    amount = checks.number(request.amount, "amount", 0)
    record = reader(caller, "get").get(request.id)
    writer_of(caller, "penalize", [record]).penalize(record.id, amount, **attribution(request))
    return {}


def _revisable(caller: Caller, ids: Sequence[str]) -> list[Record]:
    view = reader(caller, "get")
    records = [view.get(id) for id in ids]
    for record in records:
        if record.type == "episodic":
            raise Conflict(f"{record.id} is episodic, and episodes are never revised; capture a correction.")
    return records


def _revise(caller: Caller, verb: str, ids: list[str], supplied: Any, request: Any) -> Json:
    olds = _revisable(caller, ids)
    view = writer_of(caller, verb, olds)
    arguments = successor_arguments(supplied, olds[0]) | attribution(request)
    if supplied.scope and supplied.scope not in {old.scope.project for old in olds}:
        raise InvalidInput("A revision stays in its record's scope; leave scope empty, or capture it anew.")
    if find(reader(caller, "get"), supplied.id):
        raise AlreadyExists(f"A record already has the id {supplied.id}; leave the new record's id empty.")
    record = getattr(view, verb)(ids if verb == "merge" else ids[0], **arguments)
    return {"record": record_message(view, record)}
