"""Claude.ai's export: conversations, which may be trees, beside account data, projects and memories."""

import re
from collections.abc import Iterator

from mnemeter.files.objects import Json
from mnemeter.transfer.importers.prose import prose_notes
from mnemeter.transfer.importers.reading import Item, Noted, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import (
    ancestry,
    as_object,
    as_text,
    digest,
    label,
    moment,
    objects,
    storable,
    texts,
    turn,
)

SIDE_FILES = r"(users|projects|memories)(\.json|/.*\.json)"

_ROOT = "00000000-0000-4000-8000-000000000000"
_ROLES = {"human": "user", "assistant": "assistant"}
_PLACEHOLDER = re.compile(r"(```\n)?This block is not supported on your current device yet\.(\n```)?\n*")
_OWN_FIELDS = ("chat_messages", "verified_phone_number", "prompt_template", "is_starter_project")


def recognises(source: Source) -> bool:
    """Later exports have a zip for each kind of file, so the account's own must be known too."""
    return any(
        "conversations_memory" in sample
        or ("uuid" in sample and not sample.keys().isdisjoint(_OWN_FIELDS) and "text" not in sample)
        or sample.keys() >= {"uuid", "full_name", "email_address"}
        for sample in source.samples
    ) and all(
        "sender" in each for sample in source.samples for each in objects(sample.get("chat_messages"))[:-1]
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for record in map(as_object, source.records()):
        if "chat_messages" in record:
            yield from _conversation(record, reading)
        elif "conversations_memory" in record:
            for memory in (
                record["conversations_memory"],
                *as_object(record.get("project_memories")).values(),
            ):
                for _, text in prose_notes(as_text(memory)):
                    yield Noted({"text": storable(text), "metadata": {"source": "Claude.ai memory"}})
        else:
            reading.skip("account and project records")


def _conversation(chat: Json, reading: Reading) -> Iterator[Item]:
    if not (messages := objects(chat["chat_messages"])):
        reading.skip("empty conversations")
        return
    shown = _live_branch(messages)
    reading.skip("abandoned turns", len(messages) - len(shown))
    thread = label(chat.get("uuid")) or digest(messages[0])
    for message in shown:
        reading.skip("attachments", len(objects(message.get("attachments"))))
        if not (role := _ROLES.get(as_text(message.get("sender")).lower())):
            reading.skip("records of an unknown kind")
            continue
        # The flat text runs the thinking into the answer, so it serves only where there is nothing else.
        content = message.get("content") or _PLACEHOLDER.sub("", as_text(message.get("text")))
        text = "\n\n".join(part.strip() for part in texts(content, "text", "voice_note"))
        at = moment(message.get("created_at")) or moment(chat.get("created_at"))
        yield Said(thread, turn(role, text, id=message.get("uuid"), at=at, title=chat.get("name")))


def _live_branch(messages: list[Json]) -> list[Json]:
    """No field names the branch that was shown, so it is the one that ends last."""
    by_id = {as_text(message.get("uuid")): message for message in messages}
    # An answer is never a root, so if one is, the parents were filled in and mean nothing.
    if len(by_id) < len(messages) or any(_is_root(m) and m.get("sender") == "assistant" for m in messages):
        return messages
    parents, before = {}, _ROOT
    for id, message in by_id.items():  # turns from before the tree began name no parent
        parent = as_text(message.get("parent_message_uuid"))
        parents[id], before = parent if parent == _ROOT or parent in by_id else before, id
    inner = set(parents.values())
    leaves = [id for id in reversed(by_id) if id not in inner]
    end = max(leaves, key=lambda id: _written(by_id[id]), default="")
    return [by_id[id] for id in ancestry(end, parents)][::-1] or messages


def _is_root(message: Json) -> bool:
    return message.get("parent_message_uuid") == _ROOT


def _written(message: Json) -> float:
    return at.timestamp() if (at := moment(message.get("created_at"))) else 0
