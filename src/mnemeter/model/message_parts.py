"""The parts of a message in OpenAI's, Anthropic's, Gemini's and LangChain's shapes, read as text."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from mnemeter.model import limits
from mnemeter.model.checks import encodable
from mnemeter.model.errors import InvalidInput

_CUT_MARK = "\n[cut: tool result over the size limit]"
_REASONING = re.compile("thinking|reasoning|thought")
_BOOKKEEPING = re.compile(
    "compaction(_trigger)?|item_reference|configuration_update|current_time_reminder|additional_tools|fallback"
    "|mcp_(list_tools|tool_listing|approval_request|approval_response)|tool_(addition|removal)|remove"
)
_CALL = re.compile(".*(tool_use|_call|_call_chunk)|program|executable_code")
_RESULT = re.compile(".*(tool_result|_call_output)|(program|tool_search)_output|code_execution_result")
_ARGUMENTS = (
    "arguments",
    "input",
    "args",
    "action",
    "actions",
    "queries",
    "code",
    "operation",
    "revised_prompt",
)
_OUTPUTS = ("content", "output", "outputs", "results", "response", "error")
_PRINTED = ("title", "url", "filename", "text", "logs", "stdout", "stderr", "error_code")
_GEMINI_KINDS = {
    "function_call": "function_call",
    "tool_call": "tool_call",
    "executable_code": "executable_code",
    "function_response": "tool_result",
    "tool_response": "tool_result",
    "code_execution_result": "tool_result",
    "audio_transcription": "text",
    "inline_data": "",
    "file_data": "",
}


class Line(NamedTuple):
    kind: Literal["said", "attached", "result"]
    text: str


def as_mapping(value: Any) -> Any:
    """The SDKs' own message objects are pydantic models."""
    return value.model_dump() if hasattr(value, "model_dump") else value


def listed(content: Any) -> list[Any]:
    if content is None:
        return []
    return [as_mapping(part) for part in (content if isinstance(content, list | tuple) else [content])]


def is_item(kind: str) -> bool:
    """Whether a part of this type may stand alone, with no role, as in OpenAI's Responses."""
    return any(pattern.fullmatch(kind) for pattern in (_CALL, _RESULT, _BOOKKEEPING)) or _is_private(kind)


def read_part(part: Any, depth: int = 0) -> Iterator[Line]:
    if isinstance(part, str):
        yield Line("said", part)
        return
    if not isinstance(part, Mapping):
        raise InvalidInput(f"content must be text or a list of parts, not {type(part).__name__}.")
    if depth > limits.JSON_DEPTH:
        raise InvalidInput(f"content is nested past the limit of {limits.JSON_DEPTH} levels; flatten it.")
    kind = str(part.get("type") or "")
    if _is_private(kind) or _BOOKKEEPING.fullmatch(kind) or part.get("thought") is True:
        return
    if kind == "non_standard":  # LangChain's wrapper for a provider's own part
        yield from (line for inner in listed(part.get("value")) for line in read_part(inner, depth + 1))
    elif _CALL.fullmatch(kind):
        yield Line("said", call_text(part))
        yield Line("result", _output(part, depth))  # a hosted tool's call carries its result
    elif _RESULT.fullmatch(kind):
        yield Line("result", _output(part, depth) or json_text(part.get("result") or ""))
    elif (document := _document(part, kind, depth)) is not None:
        yield Line("attached", document)
    elif (said := _first(part, "text", "refusal", "transcript")) is not None and isinstance(said, str):
        yield Line("said", said)
    elif kind:  # Images, audio and files leave a mark, and their bytes stay out.
        transcript = _field(part.get("extras"), "transcript")
        mark = f"[{kind.removeprefix('input_').removesuffix('_url')}]"
        yield Line("said", transcript if isinstance(transcript, str) else mark)
    elif not any(_is_private(str(name)) and value for name, value in part.items()):
        yield Line("said", json_text(part))


def gemini_parts(parts: Any) -> Iterator[Any]:
    """Gemini names a part's kind by the field that is set, in snake case or in camel case."""
    for part in listed(parts):
        if not isinstance(part, Mapping):
            yield part
            continue
        fields = _snake_case(part)
        if fields.get("thought"):
            continue
        if "text" in fields:
            yield {"type": "text", "text": fields["text"]}
        for name, kind in _GEMINI_KINDS.items():
            if isinstance(inner := as_mapping(fields.get(name)), Mapping):
                inner = _snake_case(inner)
                medium = str(inner.get("mime_type")).partition("/")[0]
                if "response" in inner:
                    inner["response"] = json_text(inner["response"])
                yield inner | {"type": kind or (medium if medium in ("image", "audio", "video") else "file")}


def call_text(call: Any) -> str:
    inner = as_mapping(_first(call, "function", "custom") or call) if isinstance(call, Mapping) else None
    if not isinstance(inner, Mapping):
        raise InvalidInput("a tool call must be a dict with a name and arguments.")
    name = _first(inner, "name", "tool_name", "tool_type") or str(call.get("type") or "").removesuffix(
        "_call"
    )
    field = next((field for field in _ARGUMENTS if inner.get(field) is not None), None)
    arguments = "" if field is None else inner[field]
    if field in ("action", "actions", "operation"):  # the SDK's objects spell out what its dicts omit
        steps = (step for step in listed(arguments) if isinstance(step, Mapping))
        arguments = ", ".join(json_text(dict(sorted(_snake_case(step).items()))) for step in steps)
    return f"[tool call] {getattr(name, 'value', name)}({json_text(arguments)})"


def _output(part: Mapping[str, Any], depth: int) -> str:
    """What a tool returned. Hosted tools nest it, beside encrypted copies that stay out."""
    texts = []
    for inner in listed(_first(part, *_OUTPUTS)):
        if not isinstance(inner, Mapping):
            texts.append(json_text(inner))
            continue
        kind = str(inner.get("type") or "")
        hosted = part.get("type") not in ("tool_result", "function_call_output")
        printed = [value for name in _PRINTED if isinstance(value := inner.get(name), str)]
        if hosted and printed and "image" not in kind and kind != "document" and depth < limits.JSON_DEPTH:
            texts += [*printed, _output(inner, depth + 1)]
        else:
            texts += [line.text for line in read_part(inner, depth + 1)]
    return "\n".join(text for text in texts if text)


def _document(part: Mapping[str, Any], kind: str, depth: int) -> str | None:
    """An attachment's text under its title, if it is text."""
    if kind not in ("document", "search_result", "file", "input_file", "text-plain"):
        return None
    source = as_mapping(_first(part, "source", "file"))
    source = source if isinstance(source, Mapping) else part
    if source.get("content") is not None:
        text = "\n".join(
            line.text for inner in listed(source["content"]) for line in read_part(inner, depth + 1)
        )
    elif source.get("type") == "text" or source.get("text") is not None:
        text = json_text(_first(source, "text", "data") or "")
    else:
        text = _decoded(
            _first(source, "data", "base64", "file_data"), _first(source, "mime_type", "media_type")
        )
    title = _first(part, "title", "display_name") or source.get("filename")
    return f"[document]{f' {title}' if title else ''}\n{text}" if text else None


def _decoded(data: Any, medium: Any) -> str:
    if isinstance(data, str) and data.startswith("data:"):
        medium, _, data = data.removeprefix("data:").partition(",")
    if not isinstance(data, str | bytes) or not str(medium).startswith(("text/", "application/json")):
        return ""
    try:
        return (base64.urlsafe_b64decode(data) if isinstance(data, str) else data).decode(errors="replace")
    except ValueError:
        return ""


def _is_private(kind: str) -> bool:
    return _REASONING.search(kind) is not None


def _first(part: Mapping[str, Any], *names: str) -> Any:
    return next((part[name] for name in names if part.get(name) is not None), None)


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else None


def _snake_case(part: Mapping[str, Any]) -> dict[str, Any]:
    return {
        re.sub("(?=[A-Z])", "_", str(name)).lower(): value
        for name, value in part.items()
        if value is not None
    }


def json_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("a tool's data cannot be written as JSON; pass it as text.") from None


def fit_result(result: str, limit: int) -> str:
    """A tool's output is not the caller's to mend, so it is made storable instead of refused."""
    data = encodable(result[: limit + 1]).replace("\0", "\u2400").encode()
    if len(data) <= limit:
        return data.decode()
    return data[: max(0, limit - len(_CUT_MARK))].decode(errors="ignore") + _CUT_MARK
