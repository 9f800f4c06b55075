"""What one episode could teach.

A lesson holds only what every episode that teaches it has in common: no arguments, results or
single episode's summary go into a skill or plan. Erasing one source thus leaves nothing of it behind.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mnemeter.store.rows import Row

_PLAN_CALLS = 3


@dataclass(frozen=True, slots=True)
class Lesson:
    type: str
    identity: tuple[object, ...]
    """Equal for the episodes of a project that teach the same thing."""
    text: str
    payload: dict[str, Any]
    successes_needed: int
    confidence: float
    tags: tuple[str, ...] = ()


def lessons_of(episode: Row) -> Iterator[Lesson]:
    calls = [call for call in episode.payload.get("tool_graph", []) if call.get("tool")]
    outcome = episode.payload.get("outcome")
    if outcome:
        yield from _facts(episode, has_calls=bool(calls))
    if outcome and calls:
        yield _skill([call["tool"] for call in calls])
    if len(calls) >= _PLAN_CALLS:
        yield _plan(calls)


def _facts(episode: Row, *, has_calls: bool) -> Iterator[Lesson]:
    timeline = episode.payload.get("timeline") or ([] if has_calls else [{"summary": episode.text}])
    for event in timeline:
        kind, summary = event.get("event_kind") or "event", event.get("summary", "").strip()
        if summary and not (has_calls and kind == "tool_call"):  # calls teach skills instead
            payload = {"subject": kind, "predicate": "observed_in", "object": summary}
            yield Lesson("semantic", (kind, summary), summary, payload, 1, episode.confidence)


def _skill(tools: Sequence[str]) -> Lesson:
    used = tuple(dict.fromkeys(tools))
    name = "skill:" + "+".join(sorted(used))
    payload = {
        "skill_name": name,
        "triggers": [{"signal": tool} for tool in used],
        "recipe": [{"step": f"Call {tool}", "tool": tool} for tool in used],
        "required_tools": sorted(used),
    }
    text = f"Skill: {', then '.join(used)}"
    return Lesson("competence", tuple(sorted(used)), text, payload, 2, 0.8, ("auto-competence",))


def _plan(calls: Sequence[dict[str, Any]]) -> Lesson:
    tools = tuple(call["tool"] for call in calls)
    places = {call["id"]: place for place, call in enumerate(calls, 1) if call.get("id")}
    links = sorted(
        {
            (places[earlier], place)
            for place, call in enumerate(calls, 1)
            for earlier in call.get("depends_on", [])
            if earlier in places
        }
    )
    intent = ", then ".join(tools)
    payload = {
        "intent": intent,
        "nodes": [{"id": f"n{place}", "op": tool} for place, tool in enumerate(tools, 1)],
        "edges": [{"from": f"n{start}", "to": f"n{end}", "kind": "control"} for start, end in links],
    }
    return Lesson("plan_graph", (tools, links), f"Plan: {intent}", payload, 0, 0.7, ("auto-plangraph",))
