"""Claude Code's transcripts: JSONL, in which most lines are not conversation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mnemeter.files.objects import Json
from mnemeter.model.blocks import element, strip_private, strip_reminders
from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.turns import Skip, as_object, as_text, label, moment, texts, turn

if TYPE_CHECKING:
    from mnemeter.transfer.importers.sources import Source

SIDE_FILES = r"sessions-index\.json|[^/]+/(tool-results|subagents)/.*"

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
_OWN_KINDS = ("file-history-snapshot", "queue-operation", "permission-mode", "custom-title", "ai-title")


def recognises(source: Source) -> bool:
    return any(
        line.get("type") in _OWN_KINDS
        or line.keys() >= {"type", "leafUuid"}
        or line.keys() >= {"type", "uuid", "sessionId", "parentUuid"}
        or (line.keys() >= {"type", "uuid"} and "content" in as_object(line.get("message")))
        for line in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    seen = reading.shared.setdefault(__name__, set())  # a resumed session repeats lines of another file
    for session, message in _conversation(
        source.log(reading.skip), _rewound(source.log()), seen, reading.skip
    ):
        yield Said(label(session or source.path.stem), message)


def messages(lines: Iterable[Any], skip: Skip = lambda kind: None) -> list[Json]:
    """What was typed and answered in these parsed lines, which may be any stretch of a transcript.

    A message's id is its line's `uuid`. A rewind drops only what is among the lines given.
    """
    held = list(lines)
    return [message for _, message in _conversation(held, _rewound(held), set(), skip)]


def _conversation(
    lines: Iterable[Any], rewound: set[str], seen: set[str], skip: Skip
) -> Iterator[tuple[str, Json]]:
    """Each message with its session."""
    for line in map(as_object, lines):
        uuid = as_text(line.get("uuid"))
        if isinstance(message := _message(line), str):
            skip(message)
        elif uuid and (uuid in seen or uuid in rewound):
            skip("repeated turns" if uuid in seen else "abandoned turns")
        else:
            seen.add(uuid)
            yield as_text(line.get("sessionId")), message


def _rewound(lines: Iterable[Any]) -> set[str]:
    """Of two typed prompts with one parent, the earlier and all that descends from it."""
    parents: dict[str, str] = {}
    prompt_after: dict[str, str] = {}
    rewound = set[str]()
    for line in map(as_object, lines):
        uuid, parent = as_text(line.get("uuid")), as_text(line.get("parentUuid"))
        if not uuid or uuid in parents:
            continue
        parents[uuid] = parent or as_text(line.get("logicalParentUuid"))
        if parent and line.get("type") == "user" and not isinstance(_message(line), str):
            if parent in prompt_after:
                rewound.add(prompt_after[parent])
            prompt_after[parent] = uuid
    for uuid, parent in parents.items():  # a parent stands before its children
        if parent in rewound:
            rewound.add(uuid)
    return rewound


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
