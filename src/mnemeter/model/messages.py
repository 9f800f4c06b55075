"""Chat messages in any provider's shape, read as plain values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from typing import Any, NamedTuple

from mnemeter.model import checks, limits
from mnemeter.model.blocks import strip_blocks, strip_reminders
from mnemeter.model.errors import InvalidInput
from mnemeter.model.former_messages import former_reading
from mnemeter.model.message_parts import (
    Line,
    as_mapping,
    call_text,
    fit_result,
    gemini_parts,
    is_item,
    listed,
    read_part,
)
from mnemeter.model.times import optional_micros

_ROLE_ALIASES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_SKIPPED_ROLES = ("system", "developer")
_LANGCHAIN_TYPE = re.compile("(human|ai|system|tool|function|chat)(?:messagechunk)?", re.IGNORECASE)
_CONTENT_FIELDS = ("content", "parts", "tool_calls", "function_call", "refusal", "audio")
_OPEN_REASONING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
"""Open models write their reasoning at the head of the reply."""


class Former(NamedTuple):
    """What a store of format 3 holds for a message that is read otherwise today."""

    role: str
    text: str
    pieces: int
    """How many messages it stands for, from this one on."""


@dataclass(slots=True)
class Message:
    role: str
    text: str
    speaker: str | None = None
    at: int | None = None
    id: str | None = None
    tags: Any = ()
    metadata: dict[str, Any] | None = None
    former: Former | None = None


def parse_messages(messages: object) -> list[Message]:
    """What was said, with each tool result as a message of its own. Instructions and reasoning stay out."""
    if isinstance(messages, str | Mapping) or hasattr(messages, "model_dump"):
        raise InvalidInput('messages must be a list, like [{"role": "user", "content": "…"}].')
    kept = []
    for position, raw in enumerate(checks.items(messages, "messages", limits.MESSAGES)):
        try:
            if _is_plain(raw):
                kept.append(Message(raw["role"], checks.text(raw["content"], "content")))
            else:
                kept += _parse(_with_role(raw))
        except InvalidInput as error:
            raise InvalidInput(f"messages[{position}]: {error} No message was stored.") from None
    return kept


def _is_plain(raw: Any) -> bool:
    """A short cut for the bulk of a long transcript, which is read again on every turn."""
    return (
        type(raw) is dict
        and len(raw) == 2
        and raw.get("role") in ("user", "assistant")
        and isinstance(text := raw.get("content"), str)
        and "<" not in text
        and bool(text.strip())
    )


def _with_role(message: Any) -> Mapping[str, Any]:
    """Any shape of message as a role and content."""
    raw: object = as_mapping(message)
    if isinstance(raw, tuple | list) and len(raw) == 2 and isinstance(raw[0], str):
        return {"role": raw[0], "content": raw[1]}
    if not isinstance(raw, Mapping):
        raise InvalidInput(f"a message must be a dict of role and content, not {type(raw).__name__}.")
    if "content" not in raw:  # LangChain's `messages_to_dict` and `dumpd` wrap the message
        wrapped = raw.get("kwargs" if "lc" in raw else "data")
        raw = wrapped if isinstance(wrapped, Mapping) and "content" in wrapped else raw
    kind = str(raw.get("type") or "")
    if "parts" in raw and raw.get("content") is None:
        return {**raw, "role": raw.get("role") or "user", "content": list(gemini_parts(raw["parts"]))}
    if langchain := _LANGCHAIN_TYPE.fullmatch(kind):
        extras = raw.get("additional_kwargs")
        said = (
            {name: extras.get(name) for name in ("refusal", "audio")} if isinstance(extras, Mapping) else {}
        )
        return {**said, **raw, "role": raw.get("role") or langchain[1]}
    if is_item(kind) and not ("role" in raw and "content" in raw):
        return {"role": "assistant", "content": [raw], "id": raw.get("id")}
    return raw


def _parse(raw: Mapping[str, Any]) -> list[Message]:
    role = checks.label(raw.get("role") or "", "role").strip().lower()
    role = _ROLE_ALIASES.get(role, role)
    if role in _SKIPPED_ROLES:
        return []
    if not any(name in raw for name in _CONTENT_FIELDS):
        raise InvalidInput("the message has no content; put its text under 'content'.")
    pieces = _pieces(_lines(raw), role)
    if not pieces:
        return []
    identity = raw.get("id")
    identity = checks.optional_label(str(identity) if isinstance(identity, int) else identity or None, "id")
    speaker = checks.optional_label(raw.get("name") or None, "name")
    main = next((place for place, (said_by, _) in enumerate(pieces) if said_by != "tool"), 0)
    messages = [
        Message(
            role=said_by,
            text=checks.text(text, "content"),
            speaker=speaker if said_by == pieces[main][0] else None,
            at=optional_micros(raw.get("at"), "at"),
            id=identity if identity is None or place == main else _piece_id(identity, place),
            tags=checks.tags(raw.get("tags")),
            metadata=checks.metadata(raw.get("metadata")),
        )
        for place, (said_by, text) in enumerate(pieces)
    ]
    messages[0].former = _former(raw, role, pieces)
    return messages


def _lines(raw: Mapping[str, Any]) -> list[Line]:
    parts = listed(raw.get("content")) + listed(raw.get("refusal"))
    parts += [
        audio.get("transcript") or "" for audio in listed(raw.get("audio")) if isinstance(audio, Mapping)
    ]
    lines = [line for part in parts for line in read_part(part)]
    # LangChain lists a call under `tool_calls` and also where the provider put it.
    made = {str(part.get("call_id") or part.get("id")) for part in parts if isinstance(part, Mapping)} - {
        "None"
    }
    for call in listed(raw.get("tool_calls")) + listed(raw.get("function_call")):
        text = call_text(call)
        if str(call.get("id")) not in made:
            lines.append(Line("said", text))
    return [line for line in lines if line.text]


def _pieces(lines: list[Line], role: str) -> list[tuple[str, str]]:
    """A role and text for each stretch of speech or of tool results."""
    pieces = []
    for said_by, stretch in groupby(lines, lambda line: "tool" if line.kind == "result" else role):
        group = list(stretch)
        # Attachments give way to the words that were sent beside them.
        share = limits.TEXT_BYTES // (2 * max(1, sum(line.kind == "attached" for line in group)))
        text = "\n".join(fit_result(text, share) if kind == "attached" else text for kind, text in group)
        if said_by == "tool":
            text = fit_result(text, limits.TEXT_BYTES)
        elif said_by == "assistant" and (reasoning := _OPEN_REASONING.match(text)):
            text = text[reasoning.end() :]
        if (text := strip_blocks(strip_reminders(text))).strip():
            pieces.append((said_by, text))
    return pieces


def _piece_id(identity: str, place: int) -> str:
    name = f"{identity}#{place}"
    return name if len(name.encode()) <= limits.NAME_BYTES else sha256(name.encode()).hexdigest()


def _former(raw: Mapping[str, Any], role: str, pieces: list[tuple[str, str]]) -> Former | None:
    match raw.get("former"):  # from our own client, which sends messages already read
        case [str(said_by), str(text), int(count)] if count > 0:
            return Former(said_by, text, count)
    reading = former_reading(raw, role)
    return Former(*reading, len(pieces)) if reading[1].strip() and [reading] != pieces else None
