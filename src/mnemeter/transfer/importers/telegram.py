"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterator

from mnemeter.files.json_stream import json_events, rest_of_object
from mnemeter.files.objects import Json
from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_list, as_object, as_text, label, moment, objects, turn

SIDE_FILES = r"(chats/chat_\d+/)?(files|photos|stickers|contacts|voice_messages|video_files)/.*"

_CHATS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGES = {f"{chat}.messages.item".lstrip(".") for chat in _CHATS}
_FIELDS = {f"{chat}.{name}".lstrip("."): name for chat in _CHATS for name in ("id", "name")}
_OWN_FIELDS = ("date_unixtime", "text_entities", "from_id", "actor_id")


def recognises(source: Source) -> bool:
    top = as_object(source.opening[0]) if source.opening else {}
    messages = objects(top.get("messages"))
    return (
        "personal_information" in top
        or any("list" in as_object(top.get(name)) for name in ("chats", "left_chats", "contacts"))
        or any("date" in message and not message.keys().isdisjoint(_OWN_FIELDS) for message in messages)
        or (
            {"type", "id"} <= top.keys() and any(m.get("type") == "message" and "date" in m for m in messages)
        )
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    for chat, message in _messages(source):
        if message.get("type", "message") != "message":
            reading.skip("notices")
            continue
        pieces = as_list(text := message.get("text") or message.get("text_entities")) or [text]
        poll = as_object(message.get("poll"))
        options = " / ".join(as_text(answer.get("text")) for answer in objects(poll.get("answers")))
        words = "".join(as_text(piece) or as_text(as_object(piece).get("text")) for piece in pieces)
        said = turn(
            "user",
            words or (f"Poll: {as_text(poll.get('question'))} {options}" if poll else ""),
            id=message.get("id"),
            at=moment(message.get("date_unixtime")) or moment(message.get("date"), reading.settings.timezone),
            name=message.get("from") or "Deleted account",
            title=chat.get("name"),
            forwarded_from=message.get("forwarded_from"),
            links=" ".join(as_text(piece["href"]) for piece in objects(pieces) if "href" in piece),
        )
        yield Said(label(f"telegram-{chat.get('id', chat.get('name'))}"), said)


def _messages(source: Source) -> Iterator[tuple[Json, Json]]:
    """Each message with its chat's id and name. One chat may fill the file, so it is never held whole."""
    chat: Json = {}
    waiting: list[Json] = []  # only if a tool has moved the chat's id behind its messages
    with source.open() as text:
        events = json_events(text, source.path)
        for path, event, value in events:
            if path in _FIELDS:
                chat[_FIELDS[path]] = value
            elif path in _MESSAGES and event == "start_map":
                waiting.append(rest_of_object(events, path))
                if "id" in chat:
                    yield chat, waiting.pop()
            elif path in _CHATS and event == "end_map":
                yield from ((chat, message) for message in waiting)
                chat, waiting = {}, []
