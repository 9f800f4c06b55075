"""Letta's agent files: memory blocks, and messages that wrap the words in machinery."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mnemeter.files.objects import Json, json_values
from mnemeter.transfer.importers.prose import prose_notes
from mnemeter.transfer.importers.reading import Item, Noted, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import (
    as_object,
    as_text,
    label,
    moment,
    objects,
    storable,
    texts,
    turn,
)

_OWN_FIELDS = ("core_memory", "block_ids", "memory_blocks", "llm_config")
_MACHINERY = ("login", "heartbeat", "system_alert", "system_message")


def recognises(source: Source) -> bool:
    if source.path.suffix.lower() == ".af":
        return True
    if source.head.lstrip().startswith('"{'):  # encoded twice
        return any(f'\\"{name}\\"' in source.head for name in _OWN_FIELDS)
    return any(
        "core_memory" in top
        or any(not each.keys().isdisjoint(_OWN_FIELDS) for each in objects(top.get("agents")))
        for top in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for document in source.records():
        if isinstance(document, str):
            document = next(json_values(document, source.path), (0, None))[1]
        top = as_object(document)
        agents = objects(top.get("agents")) if "agents" in top else [top]
        own = [block for agent in agents for name in _OWN_FIELDS for block in objects(agent.get(name))]
        yield from _notes(objects(top.get("blocks")) + own, reading)
        threads = set[str]()
        for number, agent in enumerate(agents, 1):
            thread = label(agent.get("name") or source.path.stem)[:200]
            threads.add(thread := f"{thread}#{number}" if thread in threads else thread)
            for message in objects(agent.get("messages")):
                if (text := _words(message)) is None:
                    reading.skip("system, tool and heartbeat messages")
                else:
                    yield Said(thread, turn(message["role"], text, at=moment(message.get("created_at"))))


def _notes(blocks: list[Json], reading: Reading) -> Iterator[Noted]:
    for name, value in dict.fromkeys(
        (label(each.get("label")), as_text(each.get("value"))) for each in blocks
    ):
        reading.skip("empty blocks", not value.strip())
        for _, text in prose_notes(value, name):
            yield Noted({"text": storable(text), "metadata": {"block": name}})


def _words(message: Json) -> str | None:
    text = "\n".join(texts(message.get("content") or message.get("text"), "text"))
    if message.get("role") == "user":
        packed = _parsed(text)
        if packed.get("type") == "user_message":
            return "\n".join(texts(packed.get("message"), "text"))
        return None if packed.get("type") in _MACHINERY else text
    if message.get("role") != "assistant":
        return None
    if not (calls := [as_object(call.get("function")) for call in objects(message.get("tool_calls"))]):
        return text
    # Beside a call, the message's own text is private thought.
    sent = (_parsed(call.get("arguments")) for call in calls if call.get("name") == "send_message")
    return "\n".join(as_text(arguments.get("message")) for arguments in sent) or None


def _parsed(value: Any) -> Json:
    with suppress(ValueError, TypeError, RecursionError):
        value = json.loads(value, strict=False)
    return as_object(value)
