"""ChatGPT's export: each conversation is a tree, of which one branch is what the user saw."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from mnemeter.files.objects import Json
from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import (
    ancestry,
    as_list,
    as_object,
    as_text,
    digest,
    label,
    moment,
    turn,
)

SIDE_FILES = (
    r"(user|user_settings|export_manifest|message_feedback|shared_conversations|model_comparisons)\.json"
    r"|chat\.html|(.*/)?file[-_][A-Za-z0-9]*\d.*|(textdocs|dalle-generations|user-\w{20,})/.*"
)

_MARK = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_OTHER_MARKS = re.compile(" ?【[\\d:]+†[^【】]*】|[\ue203-\ue206]")
_SPEECH = (None, "text", "audio_transcription")


def recognises(source: Source) -> bool:
    nodes = (node for sample in source.samples for node in as_object(sample.get("mapping")).values())
    return any(not as_object(node).keys().isdisjoint(("message", "parent")) for node in nodes) or any(
        "mapping" in sample and "current_node" in sample for sample in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for chat in map(as_object, source.records()):
        nodes = {id: as_object(node) for id, node in as_object(chat.get("mapping")).items()}
        messages = {id: found for id, node in nodes.items() if (found := as_object(node.get("message")))}
        if not messages:
            reading.skip("empty conversations")
            continue
        parents = {id: as_text(node.get("parent")) for id, node in nodes.items()}
        if (end := as_text(chat.get("current_node"))) not in nodes:
            end = _newest_leaf(parents, messages)
        shown = [id for id in ancestry(end, parents) if id in messages][::-1]
        reading.skip("abandoned turns", len(messages) - len(shown))
        thread = label(chat.get("conversation_id") or chat.get("id"))
        thread = thread or digest(chat.get("title"), chat.get("create_time"), shown[:1])
        at = moment(chat.get("create_time"))
        for id in shown:
            at = moment(messages[id].get("create_time")) or at
            role = as_text(as_object(messages[id].get("author")).get("role"))
            if kind := _not_speech(messages[id], role):
                reading.skip(kind)
            else:
                yield Said(
                    thread, turn(role, _text(messages[id], role), id=id, at=at, title=chat.get("title"))
                )


def _newest_leaf(parents: dict[str, str], messages: dict[str, Json]) -> str:
    def written(leaf: str) -> float:
        times = (messages.get(id, {}).get("create_time") for id in ancestry(leaf, parents))
        return next((time for time in times if isinstance(time, int | float)), 0)

    inner = set(parents.values())
    return max((id for id in reversed(parents) if id not in inner), key=written, default="")


def _not_speech(message: Json, role: str) -> str | None:
    kind, notes = as_object(message.get("content")).get("content_type"), as_object(message.get("metadata"))
    if kind in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis":
        return "turns of reasoning"
    if role == "system" or notes.get("is_visually_hidden_from_conversation") or "context" in str(kind):
        return "injected turns"
    if role not in ("user", "assistant") or message.get("recipient") not in (None, "all"):
        return "tool calls and results"
    return None if kind in (None, "text", "multimodal_text") else "tool calls and results"


def _text(message: Json, role: str) -> str:
    parts = as_list(as_object(message.get("content")).get("parts"))
    said = (
        part.get("text") if isinstance(part, dict) and part.get("content_type") in _SPEECH else part
        for part in parts
    )
    text = "\n".join(filter(None, map(as_text, said)))
    return _OTHER_MARKS.sub("", _MARK.sub(_shown, text)) if role == "assistant" else text


def _shown(mark: re.Match[str]) -> str:
    """Most marks are citations or widgets, but some stand for words of the sentence."""
    kind, first = f"{mark[2]}\ue202".split("\ue202")[:2]
    if kind.endswith("entity"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return mark[1] + as_text(json.loads(first)[1])
    return mark[1] + first if kind in ("url", "link_title") else ""
