"""Chat messages in OpenAI's and Anthropic's shapes, read as plain text."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mnemeter.model import checks, limits
from mnemeter.model.blocks import strip_blocks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.times import optional_micros

_ROLE_ALIASES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_SKIPPED_ROLES = ("system", "developer")
_SKIPPED_PARTS = ("thinking", "redacted_thinking", "reasoning")
_CUT_MARK = "\n[cut: tool result over the size limit]"


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    text: str
    speaker: str | None
    at: int | None
    id: str | None
    tags: list[str]
    metadata: dict[str, Any]


def parse_messages(messages: object) -> list[Message]:
    """The messages worth keeping: all but system messages and blank ones."""
    if isinstance(messages, str | Mapping):
        raise InvalidInput('messages must be a list, like [{"role": "user", "content": "…"}].')
    kept = []
    for position, raw in enumerate(checks.items(messages, "messages", limits.MESSAGES)):
        try:
            message = _parse(raw)
        except InvalidInput as error:
            raise InvalidInput(f"messages[{position}]: {error} No message was stored.") from None
        if message is not None:
            kept.append(message)
    return kept


def _parse(raw: Any) -> Message | None:
    raw = _as_mapping(raw)
    if not isinstance(raw, Mapping):
        raise InvalidInput(f"a message must be a dict of role and content, not {type(raw).__name__}.")
    if "role" not in raw and raw.get("type") in ("function_call", "function_call_output", "reasoning"):
        raw = {"role": "assistant", "content": [raw], "id": raw.get("id")}
    role = checks.label(raw.get("role") or "", "role").strip().lower()
    role = _ROLE_ALIASES.get(role, role)
    if role in _SKIPPED_ROLES:
        return None
    if not any(name in raw for name in ("content", "tool_calls", "function_call", "refusal")):
        raise InvalidInput("the message has no content; put its text under 'content'.")
    parts = _parts(raw.get("content"))
    if parts and all(_is_tool_result(part) for part in parts):
        role = "tool"
    text = strip_blocks(_text(raw, parts, role))
    if not text.strip():
        return None
    identity = raw.get("id")
    return Message(
        role=role,
        text=checks.text(text, "content"),
        speaker=checks.optional_label(raw.get("name") or None, "name"),
        at=optional_micros(raw.get("at"), "at"),
        id=checks.optional_label(str(identity) if isinstance(identity, int) else identity or None, "id"),
        tags=checks.tags(raw.get("tags")),
        metadata=checks.metadata(raw.get("metadata")),
    )


def _text(raw: Mapping[str, Any], parts: list[Any], role: str) -> str:
    calls = _parts(raw.get("tool_calls")) + _parts(raw.get("function_call"))
    parts = parts + _parts(raw.get("refusal"))
    lines = [*map(_part_text, parts), *map(_call_text, calls)]
    text = "\n".join(line for line in lines if line)
    if role == "tool":
        return fit_result(text, limits.TEXT_BYTES)
    if len(text) > limits.TEXT_BYTES // 4 and any(map(_is_tool_result, parts)):
        # Tool results give way to the words that were sent beside them.
        share = limits.TEXT_BYTES // (2 * sum(map(_is_tool_result, parts)))
        fitted = (
            fit_result(line, share) if _is_tool_result(part) else line
            for part, line in zip(parts + calls, lines, strict=True)
        )
        return "\n".join(line for line in fitted if line)
    return text


def _as_mapping(value: Any) -> Any:
    """The SDKs' own message objects are pydantic models."""
    return value.model_dump() if hasattr(value, "model_dump") else value


def _parts(content: Any) -> list[Any]:
    if content is None:
        return []
    return [_as_mapping(part) for part in (content if isinstance(content, list | tuple) else [content])]


def _is_tool_result(part: Any) -> bool:
    kind = str(part.get("type")) if isinstance(part, Mapping) else ""
    return kind.endswith("tool_result") or kind == "function_call_output"


def _part_text(part: Any, depth: int = 0) -> str:
    if isinstance(part, str):
        return part
    if not isinstance(part, Mapping):
        raise InvalidInput(f"content must be text or a list of parts, not {type(part).__name__}.")
    if depth > limits.JSON_DEPTH:
        raise InvalidInput(f"content is nested past the limit of {limits.JSON_DEPTH} levels; flatten it.")
    kind = str(part.get("type", ""))
    if kind in _SKIPPED_PARTS:
        return ""
    if kind.endswith("tool_use") or kind in ("function_call", "tool_call"):
        return _call_text(part)
    if _is_tool_result(part):
        return "\n".join(_part_text(p, depth + 1) for p in _parts(part.get("content", part.get("output"))))
    for name in ("text", "refusal"):
        if isinstance(part.get(name), str):
            return str(part[name])
    # Images, audio and files leave a mark, and their bytes stay out.
    return f"[{kind.removeprefix('input_').removesuffix('_url')}]" if kind else json_text(part)


def _call_text(call: Any) -> str:
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping):
        raise InvalidInput("a tool call must be a dict with a name and arguments.")
    arguments = next((function[name] for name in ("arguments", "input", "args") if name in function), "")
    return f"[tool call] {function.get('name', '')}({json_text(arguments)})"


def json_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("a tool's data cannot be written as JSON; pass it as text.") from None


def fit_result(result: str, limit: int) -> str:
    """A tool's output is not the caller's to mend, so it is made storable instead of refused."""
    data = result[: limit + 1].replace("\0", "\u2400").encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    return data[: max(0, limit - len(_CUT_MARK))].decode(errors="ignore") + _CUT_MARK
