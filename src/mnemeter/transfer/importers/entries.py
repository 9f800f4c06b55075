"""From a row's columns, however they are named, to a checked note or message."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mnemeter.files.objects import Json, field_name
from mnemeter.files.spelled_times import parse_moment, parse_stamp
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.messages import parse_messages
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.scope import View, level
from mnemeter.transfer.importers.sources import THREAD_COLUMNS
from mnemeter.write.remembering import Note, draft_note

_TEXT = ("text", "memory", "content", "message", "note", "body", "fact", "notes")
_TIME = ("at", "timestamp", "created_at", "datetime", "date", "time", "created", "ts")
_SPEAKER = ("speaker", "sender", "from")
_ROLES = ("user", "assistant", "human", "ai", "system", "tool")
_SCOPE = {"tenant": ("tenant",), "user": ("user", "user_id"), "agent": ("agent", "agent_id")}
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


@dataclass(frozen=True, slots=True)
class Settings:
    view: View = View()  # noqa: RUF009 (frozen)
    timezone: str = "UTC"
    format: str | None = None
    text_column: str | None = None
    sensitivity: str = "low"

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (field_name(self.text_column),) if self.text_column else _TEXT


@dataclass(frozen=True, slots=True)
class Turn:
    thread: str
    sensitivity: str
    message: Json


Entry = tuple[View, Note | Turn]


def read_entry(row: Json, file_name: str, settings: Settings, now: int) -> Entry | None:
    """None for a system message or a blank one, which no thread keeps."""
    fields = {name: value for name, value in row.items() if value is not None and value != ""}
    # Mem0 notes the role that a fact came from, but the fact is no message.
    spoken = "memory" not in row and not fields.keys().isdisjoint(("role", *_SPEAKER))
    text = _take(fields, *settings.text_columns)
    if text is None and not (spoken and not row.keys().isdisjoint((*settings.text_columns, "tool_calls"))):
        raise InvalidInput(
            f"there is no {' or '.join(settings.text_columns[:3])}. Add it, or give --text-column."
        )
    view = _view(fields, settings.view)
    sensitivity = str(_take(fields, "sensitivity") or settings.sensitivity).lower()
    view.require_writable(level(sensitivity))
    thread = _name(_take(fields, *THREAD_COLUMNS))
    common = {"at": _time(fields, settings.timezone), "tags": _tags(_take(fields, "tags", "categories"))}
    if not spoken:
        note = common | _note_fields(fields, settings.timezone)
        note |= {"text": text, "thread": thread, "sensitivity": sensitivity, "metadata": _metadata(fields)}
        return view, draft_note(view, now, note)
    message = common | {"content": text} | _speaker(fields)
    message |= {name: fields.pop(name) for name in ("tool_calls", "function_call") if name in fields}
    message["metadata"] = _metadata(fields)
    try:
        kept = parse_messages([message])
    except InvalidInput as error:
        raise InvalidInput(re.sub(r"^messages\[0\]: | No message was stored\.$", "", str(error))) from None
    return (view, Turn(checks.label(thread or file_name, "thread"), sensitivity, message)) if kept else None


def _take(fields: Json, *names: str) -> Any:
    return next((fields.pop(name) for name in names if name in fields), None)


def _name(value: Any) -> Any:
    return str(value) if isinstance(value, int) else value


def _view(fields: Json, view: View) -> View:
    scope = {}
    for part, columns in (_SCOPE | {"project": ("project",)}).items():
        chosen, named = getattr(view, part), _name(_take(fields, *columns))
        if chosen and named not in (None, chosen):
            raise InvalidInput(f"its {part} is {named!r}, not {chosen!r}. Leave out --{part}, or that row.")
        if name := chosen or named:
            scope[part] = name
    return View(max_level=view.max_level).narrowed(**scope)


def _time(fields: Json, zone: str) -> datetime | None:
    if "date" in fields and re.match(r"\d{1,2}:\d\d", str(fields.get("time"))):
        fields["date"] = f"{fields['date']} {fields.pop('time')}"
    return parse_stamp(_take(fields, *_TIME), zone)


def _from_json(value: Any) -> Any:
    """A table's cell may hold a JSON list or object."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _tags(value: Any) -> Any:
    value = _from_json(value)
    return (
        [tag.strip() for tag in re.split("[,;|]", value) if tag.strip()] if isinstance(value, str) else value
    )


def _speaker(fields: Json) -> Json:
    role, name = _take(fields, "role"), _name(_take(fields, *_SPEAKER, "name", "author"))
    if role is None and str(name).lower() in _ROLES:
        role, name = name, None
    return {"role": role or "user", "name": name}


def _note_fields(fields: Json, zone: str) -> Json:
    note: Json = {"key": _name(_take(fields, "key"))}
    if str(fields.get("type")).lower() in MEMORY_TYPES:  # any other type is the user's own category
        note["type"] = fields.pop("type").lower()
    for name in ("expires", "valid_from", "valid_until"):
        note[name] = parse_stamp(_take(fields, name), zone)
    if last_day := _take(fields, "expiration_date"):
        note["expires"] = parse_moment(str(last_day), "UTC", end_of_day=True)
    if (pinned := _take(fields, "pinned")) is not None:
        note["pinned"] = _FLAGS.get(str(pinned).lower(), pinned)
    if (confidence := _take(fields, "confidence")) is not None:
        note["confidence"] = confidence
        with suppress(ValueError):
            note["confidence"] = float(str(confidence).replace(",", "."))
    return note


def _metadata(fields: Json) -> Json:
    """Every column that nothing else has taken."""
    if isinstance(own := _from_json(fields.get("metadata")), dict):
        return {name: value for name, value in fields.items() if name != "metadata"} | own
    return fields
