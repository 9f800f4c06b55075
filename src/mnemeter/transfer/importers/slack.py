"""Slack's export: a folder for each channel, with a file for each day."""

import re
from collections.abc import Iterator

from mnemeter.files.objects import Json
from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.sources import Source
from mnemeter.transfer.importers.turns import as_object, as_text, label, moment, objects, turn

SIDE_FILES = (
    r"(users|org_users|channels|groups|dms|mpims|integration_logs|canvases|lists|file_conversations)\.json"
    r"|[^/]+/canvas_in_the_conversation\.json|__uploads/.*"
)

_SPEECH = (None, "", "thread_broadcast", "reply_broadcast", "me_message", "file_share", "bot_message")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")


def recognises(source: Source) -> bool:
    return any(
        sample.get("type") == "message" and re.fullmatch(r"\d{9,10}\.\d+", as_text(sample.get("ts")))
        for sample in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    folder = source.path.absolute().parent
    if (names := reading.shared.get((__name__, folder.parent))) is None:
        names = reading.shared[__name__, folder.parent] = _directory(source)
    edits: dict[str, Json | None] = {}
    for record in map(as_object, source.records()):
        if name := _name(as_object(record.get("user_profile"))):
            names.setdefault(as_text(record.get("user")), name)
        if record.get("subtype") == "message_changed" and (new := as_object(record.get("message"))):
            edits[as_text(new.get("ts"))] = new
        elif record.get("subtype") == "message_deleted":
            old = as_object(record.get("previous_message"))
            edits[as_text(record.get("deleted_ts") or old.get("ts"))] = None
    for record in map(as_object, source.records()):
        stamp = as_text(record.get("ts"))
        if (message := edits.get(stamp, record)) is None or message.get("subtype") == "tombstone":
            reading.skip("deleted messages")
        elif record.get("type", "message") != "message" or record.get("subtype") not in _SPEECH:
            reading.skip("notices")
        else:
            user, root = as_text(record.get("user")), record.get("thread_ts")
            bot = record.get("username") or as_object(record.get("bot_profile")).get("name")
            speaker = names.get(user) or bot or user or record.get("bot_id")
            text, reply_to = _plain(_words(message), names), None if root == stamp else root
            said = turn("user", text, id=stamp, at=moment(stamp), name=speaker, reply_to=reply_to)
            yield Said(label(folder.name or "slack"), said)


def _directory(source: Source) -> dict[str, str]:
    """The names of people and channels, by id."""
    lists = (source.beside(f"../{name}.json") for name in ("channels", "groups", "org_users", "users"))
    entries = [as_object(entry) for found in lists if found for entry in found.records()]
    names = {
        as_text(entry.get("id")): _name(as_object(entry.get("profile")))
        or as_text(entry.get("real_name") or (entry.get("name") if "profile" not in entry else ""))
        for entry in entries
    }
    return {id: name for id, name in names.items() if id and name}


def _name(profile: Json) -> str:
    return as_text(profile.get("display_name")).strip() or as_text(profile.get("real_name")).strip()


def _words(message: Json) -> str:
    """A person's attachments are previews of links, but a bot's are its words."""
    words = [message.get("text")]
    if not words[0] or message.get("bot_id") or message.get("subtype") == "bot_message":
        for attached in objects(message.get("attachments")):
            parts = [attached.get(name) for name in ("pretext", "title", "text")]
            words += parts if any(parts) else [attached.get("fallback")]
    return "\n".join(dict.fromkeys(filter(None, map(as_text, words))))


def _plain(text: str, names: dict[str, str]) -> str:
    def shown(markup: re.Match[str]) -> str:
        sign, target, caption = markup.groups()
        if sign == "!":
            return caption or f"@{target}"
        if sign:
            return sign + (names.get(target) or caption or target)
        return f"{caption} ({target})" if caption and caption not in target else caption or target

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
