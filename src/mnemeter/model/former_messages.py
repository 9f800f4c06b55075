"""How stores of format 3 read a message. Frozen: their threads know a message only by this text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from mnemeter.model import limits
from mnemeter.model.blocks import strip_blocks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.message_parts import fit_result, json_text, listed


def former_reading(raw: Mapping[str, Any], role: str) -> tuple[str, str]:
    """The role and text, which is empty if the message was not stored."""
    parts = listed(raw.get("content"))
    if parts and all(_is_tool_result(part) for part in parts):
        role = "tool"
    try:
        return role, strip_blocks(_text(raw, parts, role))
    except InvalidInput:
        return role, ""


def _text(raw: Mapping[str, Any], parts: list[Any], role: str) -> str:
    calls = listed(raw.get("tool_calls")) + listed(raw.get("function_call"))
    parts = parts + listed(raw.get("refusal"))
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
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        return ""
    if kind.endswith("tool_use") or kind in ("function_call", "tool_call"):
        return _call_text(part)
    if _is_tool_result(part):
        return "\n".join(_part_text(p, depth + 1) for p in listed(part.get("content", part.get("output"))))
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
