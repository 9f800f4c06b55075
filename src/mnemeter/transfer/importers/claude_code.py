"""Claude Code's transcripts: JSONL, in which most lines are not conversation."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mnemeter.files.objects import Json
from mnemeter.model.blocks import element, strip_private, strip_reminders
from mnemeter.transfer.importers.turns import Skip, as_object, as_text, moment, texts, turn

_NOT_TYPED = element(
    r"command-(?:name|message|args)|local-command-[\w-]+|bash-[\w-]+|task-notification"
    r"|ide_[a-z_]+|user-prompt-submit-hook"
)
_INTERRUPTION = re.compile(r"^\[Request interrupted by user[^\]\n]{0,80}\]", re.MULTILINE)
_FLAGS = {
    "isSidechain": "turns of subagents",
    "isCompactSummary": "summaries",
    "isMeta": "injected turns",
    "isApiErrorMessage": "error notices",
}


def messages(lines: Iterable[Any], skip: Skip = lambda kind: None) -> list[Json]:
    """What was typed and answered in these parsed lines, which may be any stretch of a transcript.

    A message's id is its line's `uuid`. A rewind drops only what is among the lines given.
    """
    return [message for _, message in _conversation(lines, skip)]


def _conversation(lines: Iterable[Any], skip: Skip) -> Iterator[tuple[str, Json]]:
    """Each message with its session."""
    parents: dict[str, str] = {}
    prompt_after: dict[str, str] = {}
    rewound = set[str]()
    said = []
    for line in map(as_object, lines):
        uuid, parent = as_text(line.get("uuid")), as_text(line.get("parentUuid"))
        if uuid in parents:
            skip("repeated lines")
            continue
        if uuid:
            parents[uuid] = parent or as_text(line.get("logicalParentUuid"))
        if isinstance(message := _message(line), str):
            skip(message)
            continue
        said.append((uuid, as_text(line.get("sessionId")), message))
        if line["type"] == "user" and uuid and parent:
            if parent in prompt_after:
                rewound.add(prompt_after[parent])
            prompt_after[parent] = uuid
    for uuid, parent in parents.items():  # a parent stands before its children
        if parent in rewound:
            rewound.add(uuid)
    for uuid, session, message in said:
        if uuid in rewound:
            skip("abandoned turns")
        else:
            yield session, message


def _message(line: Json) -> Json | str:
    """The line's message, or the kind of thing that it is instead."""
    role, message = line.get("type"), as_object(line.get("message"))
    if flagged := next((kind for flag, kind in _FLAGS.items() if line.get(flag)), None):
        return flagged
    attachment = as_object(line.get("attachment"))
    if role == "attachment" and attachment.get("type") == "queued_command":
        if attachment.get("commandMode") not in (None, "prompt") or attachment.get("isMeta"):
            return "injected turns"
        role, message = "user", {"content": attachment.get("prompt")}
    if role not in ("user", "assistant") or message.get("model") == "<synthetic>":
        return "lines that are no turn"
    if not (parts := texts(message.get("content"), "text")):
        return "turns with only reasoning, tool use or media"
    parts = [strip_reminders(part) for part in parts]
    if role == "user":
        parts = [_INTERRUPTION.sub("", _NOT_TYPED.sub("", part)).strip() for part in parts]
    if not (text := strip_private("\n".join(filter(None, parts)))):
        return "injected turns"
    return turn(role, text, id=line.get("uuid"), at=moment(line.get("timestamp")))
