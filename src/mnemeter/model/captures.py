"""Reading what an agent hands to `capture`. Only keys are interpreted, never prose."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.message_parts import fit_result, json_text

# The payload holds a result more than once, and JSON's escapes add to it.
_RESULT_BYTES = limits.JSON_BYTES // 8

Json = dict[str, Any]

_ENTITY_TYPES = {
    "tool": "Tool",
    "project": "Project",
    "file": "File",
    "path": "File",
    "person": "Person",
    "user": "Person",
    "agent": "Agent",
}
_MENTION_KEYS = ("subject", "project", "file", "tool", "tool_name")
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_SUMMARY_CHARACTERS = 4000


@dataclass(frozen=True, slots=True)
class Reading:
    """The primary record of a capture."""

    type: str
    text: str
    payload: Json
    confidence: float
    source: Json


def read(
    kind: str, content: Any, *, thread: str | None, summary: str | None, context: Json, at: str
) -> Reading:
    keyed = keys_of(content)
    ref = str(keyed.get("ref") or keyed.get("id") or "e_" + secrets.token_hex(8))
    source = {
        "kind": {"tool_output": "tool_call", "observation": kind}.get(kind, "event"),
        "ref": ref,
        "timestamp": at,
    }
    if kind == "working_state":
        return _working(content, thread, summary, source)
    if keyed.get("outcome") is not None:
        checks.choice(keyed["outcome"], "outcome", ("success", "failure", "partial"))
    payload: Json = {"outcome": keyed["outcome"]} if keyed.get("outcome") else {}
    if kind == "tool_output":
        calls = payload["tool_graph"] = _calls(keyed, ref, at)
        steps = [("tool_call", call["id"], _call_text(call)) for call in calls]
        held = ("calls",) if "calls" in keyed else ("args", "result")
        content = {name: value for name, value in keyed.items() if name not in held}
        whole = "\n".join(line for _, _, line in steps).encode()
        text = summary or whole[: limits.TEXT_BYTES].decode(errors="ignore")
    else:
        text = summary or _content_text(content)
        steps = [(kind, ref, text)]
    payload["timeline"] = [
        {"t": at, "event_kind": name, "ref": id, "summary": _short(line)} for name, id, line in steps
    ]
    raw = ({} if content == text else {"capture_content": content}) | (
        {"capture_context": context} if context else {}
    )
    if raw:
        payload["environment"] = {"context": raw}
    return Reading("episodic", text, payload, 0.9 if kind == "tool_output" else 0.8, source)


def keys_of(content: Any) -> Json:
    return content if isinstance(content, dict) else {}


def _working(content: Any, thread: str | None, summary: str | None, source: Json) -> Reading:
    fields = dict(content) if isinstance(content, dict) else {"context_summary": content}
    named = [name for name in (thread, fields.pop("thread_id", None), fields.pop("thread", None)) if name]
    if not named or any(name != named[0] for name in named):
        raise InvalidInput("A working state belongs to exactly one thread; name it with thread.")
    own = fields.pop("summary", None)
    described = fields.get("context_summary") or own or summary or ""
    lists = {
        name: fields[name]
        for name in ("next_actions", "open_questions", "active_constraints")
        if fields.get(name)
    }
    state = fields.get("state") or "executing"
    payload = {"thread_id": named[0], "state": state, "context_summary": described}
    payload |= {name: checks.items(value, name, limits.K) for name, value in lists.items()}
    lines = [as_text(summary or described), f"State: {as_text(state)}"]
    lines += [
        f"{name.replace('_', ' ').capitalize()}: {'; '.join(map(as_text, payload[name]))}" for name in lists
    ]
    rest = {
        name: value for name, value in fields.items() if name not in payload and value not in (None, "", [])
    }
    lines += [f"{name}: {as_text(value)}" for name, value in rest.items()]
    return Reading("working", "\n".join(filter(None, lines)), payload, 1.0, source)


def _calls(content: Json, ref: str, at: str) -> list[Json]:
    several = "calls" in content
    listed = checks.items(content["calls"], "calls", limits.K) if several else [content]
    if not listed or not all(
        isinstance(call, dict) and (call.get("tool") or call.get("tool_name")) for call in listed
    ):
        raise InvalidInput('Each tool call must name its tool, like {"tool": "pytest", "result": "ok"}.')
    return [
        {
            "id": str(call.get("id", f"{ref}.{place}" if several else ref)),
            "tool": checks.label(call.get("tool") or call["tool_name"], "tool"),
            "args": checks.json_object(call.get("args"), "args"),
            "result": call.get("result"),
            "timestamp": at,
            "depends_on": [
                str(id) for id in checks.items(call.get("depends_on") or [], "depends_on", limits.K)
            ],
        }
        for place, call in enumerate(listed, 1)
    ]


def _call_text(call: Json) -> str:
    text = f"{call['tool']}({as_text(call['args'] or '')})"
    return text if call["result"] is None else f"{text} -> {as_text(call['result'])}"


def _content_text(content: Any) -> str:
    if content in (None, {}, []):
        raise InvalidInput("content is empty; give some text or a dict, or a summary.")
    keyed = keys_of(content)
    if isinstance(keyed.get("summary"), str) and keyed["summary"].strip():
        return str(keyed["summary"])
    if (fact := triple(content)) and keyed.keys() <= {"subject", "predicate", "object", "fact"}:
        return fact_text(fact)
    return as_text(content)


def _short(text: str) -> str:
    return text if len(text) <= _SUMMARY_CHARACTERS else f"{text[:_SUMMARY_CHARACTERS]}…"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def triple(content: Any) -> tuple[Any, Any, Any] | None:
    """A complete fact, at the top level or under `fact`."""
    for holder in (keys_of(content), keys_of(keys_of(content).get("fact"))):
        if all(holder.get(name) not in (None, "") for name in ("subject", "predicate", "object")):
            return holder["subject"], holder["predicate"], holder["object"]
    return None


def fact_text(fact: tuple[Any, Any, Any]) -> str:
    return f"{as_text(fact[0])} {as_text(fact[1]).replace('_', ' ')} {as_text(fact[2])}"


def mentions(content: Any, payload: Json) -> Iterator[tuple[str, str]]:
    """Each name that the content's keys mark as an entity, with its type."""
    for key, name in _strings(keys_of(content)):
        words = _words(key)
        if key in _MENTION_KEYS or {"entity", "entities"} & set(words):
            yield name, next((_ENTITY_TYPES[word] for word in words if word in _ENTITY_TYPES), "Concept")
    for call in payload.get("tool_graph", ()):
        yield call["tool"], "Tool"
    if (fact := triple(content)) and isinstance(fact[0], str):
        yield fact[0], "Concept"


def references(holder: Any) -> Iterator[tuple[str, str]]:
    """Each key and value that may point at another record."""
    for key, value in _strings(keys_of(holder)):
        words = _words(key)
        if (
            key == "id"
            or {"ref", "refs", "reference", "references"} & set(words)
            or "record_id" in "_".join(words)
        ):
            yield key, value


def _strings(holder: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in holder.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str) and item.strip():
                yield key, item.strip()


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]


def with_results_cut(content: object) -> object:
    """An oversized tool result is cut and marked, where any other oversized input is refused."""
    if not isinstance(content, Mapping):
        return content
    if isinstance(calls := content.get("calls"), list) and calls:
        return {**content, "calls": [_result_cut(call, _RESULT_BYTES // len(calls)) for call in calls]}
    return _result_cut(content, _RESULT_BYTES)


def _result_cut(call: object, limit: int) -> object:
    if not isinstance(call, Mapping) or "result" not in call:
        return call
    text = json_text(call["result"])
    fitted = fit_result(text, limit)
    return call if fitted == text else {**call, "result": fitted}
