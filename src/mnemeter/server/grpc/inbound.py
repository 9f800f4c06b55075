"""Membrane's requests as the arguments of our verbs."""

from __future__ import annotations

from typing import Any

from mnemeter.model import checks, limits
from mnemeter.model.captures import as_text, fact_text
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import MEMORY_TYPES, Decay, Record
from mnemeter.model.times import from_micros, to_micros
from mnemeter.server.grpc.descriptors import Json, unpack

_STATES = ("planning", "executing", "blocked", "waiting", "done")
_GRAPH_LIMITS = {
    "roots": ("root_limit", 10),
    "nodes": ("node_limit", 25),
    "edges": ("edge_limit", 100),
    "hops": ("max_hops", 1),
}
# The fields that make up a record's text: by name, or as (list, field of each item).
_TEXT_PARTS: dict[str, tuple[str | tuple[str, str], ...]] = {
    "working": ("context_summary", "state", "next_actions", "open_questions"),
    "competence": ("skill_name", ("triggers", "signal"), ("recipe", "step")),
    "plan_graph": ("intent", ("nodes", "op")),
    "entity": ("canonical_name",),
}


def capture_arguments(request: Any) -> Json:
    if not request.source.strip():
        raise InvalidInput("source is missing; name the agent or program that captures this.")
    for name in ("reason_to_remember", "summary"):
        checks.string(getattr(request, name), name, limits.QUERY_BYTES)
    if request.proposed_type:
        checks.choice(request.proposed_type, "proposed_type", MEMORY_TYPES)
    content, context = unpack(request.content), unpack(request.context)
    if request.source_kind == "working_state" and isinstance(content, dict):
        content["state"] = content["state"] if content.get("state") in _STATES else "executing"
    reason = request.reason_to_remember.strip()
    fallback = reason if content in (None, "", {}, []) else ""
    return {
        "kind": request.source_kind.strip() or "event",
        "content": content,
        "source": request.source,
        "summary": request.summary.strip() or fallback or None,
        "context": context if context is None or isinstance(context, dict) else {"value": context},
        "tags": list(request.tags),
        "metadata": {"reason_to_remember": reason} if reason else None,
        "sensitivity": request.sensitivity or "low",
        "at": from_micros(to_micros(request.timestamp, "timestamp")) if request.timestamp else None,
        "propose_fact": request.proposed_type == "semantic",
    }


def graph_arguments(request: Any) -> Json:
    checks.string(request.task_descriptor, "task_descriptor", limits.QUERY_BYTES)
    arguments: Json = {
        "types": [checks.choice(name, "memory_types", MEMORY_TYPES) for name in request.memory_types] or None,
        "min_salience": checks.number(request.min_salience, "min_salience", 0) or None,
    }
    for ours, (theirs, default) in _GRAPH_LIMITS.items():
        value, least = getattr(request, theirs), -1 if ours == "hops" else 0
        if not least <= value <= limits.K:
            raise InvalidInput(f"{theirs} is {value}; give a number from {least} to {limits.K}.")
        arguments[ours] = max(value or default, 0)
    return arguments


def attribution(request: Any) -> Json:
    return {"actor": request.actor or None, "reason": request.rationale or None}


def successor_arguments(supplied: Any, old: Record) -> Json:
    """A field that proto3 leaves off the wire is inherited, as in the library."""
    payload = _payload(supplied, old.type)
    sources = unpack(supplied.provenance.sources)
    if old.type == "semantic" and not (payload.get("evidence") or sources):
        raise InvalidInput("The new fact has no evidence; give payload evidence or a provenance source.")
    checks.number(supplied.salience, "salience", 0)
    return {
        "text": _text(old.type, payload),
        "payload": payload,
        "provenance": [{"kind": "event"} | source for source in sources] or None,
        "tags": list(supplied.tags) or None,
        "sensitivity": supplied.sensitivity or None,
        "confidence": supplied.confidence or None,
        "pinned": supplied.lifecycle.pinned if supplied.HasField("lifecycle") else None,
        "decay": _decay(supplied.lifecycle, old.decay),
    }


def _payload(supplied: Any, type: str) -> Json:
    variant = supplied.payload.WhichOneof("kind")
    if variant is None:
        raise InvalidInput(f"The new record has no payload; send a record with a {type} payload.")
    if {variant, checks.choice(supplied.type or variant, "type", MEMORY_TYPES)} != {type}:
        raise InvalidInput(f"A revision keeps the record's type; send type and payload as {type}.")
    payload: Json = unpack(getattr(supplied.payload, variant))
    return {name: value for name, value in payload.items() if name not in ("kind", "revision")}


def _text(type: str, payload: Json) -> str:
    if type == "semantic":
        subject, predicate, object = (payload.get(name, "") for name in ("subject", "predicate", "object"))
        text = fact_text((subject, predicate, object))
    else:
        text = "\n".join(line for part in _TEXT_PARTS[type] for line in _lines(payload, part) if line)
    if not text.strip():
        raise InvalidInput(f"The new record's payload says nothing; fill in the {type} payload.")
    return text.strip()


def _lines(payload: Json, part: str | tuple[str, str]) -> list[str]:
    if isinstance(part, tuple):
        return [item.get(part[1], "") for item in payload.get(part[0], ())]
    value = payload.get(part, "")
    return value if isinstance(value, list) else [as_text(value)]


def _decay(lifecycle: Any, old: Decay) -> Decay:
    profile, policy = lifecycle.decay, lifecycle.deletion_policy
    if policy:
        checks.choice(policy, "deletion_policy", ("auto_prune", "manual_only", "never"))
    return Decay(
        half_life=profile.half_life_seconds or old.half_life,
        floor=profile.min_salience or old.floor,
        gain=profile.reinforcement_gain or old.gain,
        prunable=policy == "auto_prune" if policy else old.prunable,
    )
