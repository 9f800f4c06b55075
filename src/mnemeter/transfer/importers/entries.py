"""From what a reader gives, or a row's columns however they are named, to a checked note or message."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mnemeter.files.objects import Json
from mnemeter.files.spelled_times import parse_moment, parse_stamp
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput
from mnemeter.model.messages import parse_messages
from mnemeter.model.record import MEMORY_TYPES, Decay
from mnemeter.model.scope import View, level
from mnemeter.transfer.importers.reading import Item, Noted, Said, Settings
from mnemeter.write.drafts import FIELDS
from mnemeter.write.remembering import Note, draft_note

THREAD_COLUMNS = ("thread", "thread_id", "conversation_id", "session_id", "run_id")

_TIME = ("at", "timestamp", "created_at", "datetime", "date", "time", "created", "ts")
_SPEAKER = ("speaker", "sender", "from")
_ROLES = ("user", "assistant", "human", "ai", "system", "tool")
_SCOPE = {"tenant": ("tenant",), "user": ("user", "user_id"), "agent": ("agent", "agent_id")}
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_PRIVATE = ("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks", "thoughts")
_QUOTED = re.compile(r"""(?<!\\)(['"])((?:(?!\1)[^\\]|\\.)*+)\1""")


@dataclass(frozen=True, slots=True)
class Turn:
    thread: str
    sensitivity: str
    message: Json
    role: str
    text: str
    """What will be stored of it."""


Entry = tuple[View, Note | Turn]


def read_entry(item: Item, file_name: str, settings: Settings, now: int) -> Entry | None:
    """None for a system message or a blank one, which no thread keeps."""
    view, sensitivity = settings.view, settings.sensitivity
    if isinstance(item, Said):
        return _turn(view, item.thread, sensitivity, item.message)
    if isinstance(item, Noted):
        return view, draft_note(view, now, item.fields | {"sensitivity": sensitivity})
    return _from_columns(item.fields, file_name, settings, now)


def _from_columns(row: Json, file_name: str, settings: Settings, now: int) -> Entry | None:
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
        note = common | {"text": text, "thread": thread, "sensitivity": sensitivity}
        note |= _note_fields(fields, settings.timezone)
        note |= _structures(fields, lambda more: draft_note(view, now, note | more))
        return view, draft_note(view, now, note | {"metadata": _metadata(fields)})
    message = common | {"content": text} | _speaker(fields)
    message |= {name: fields.pop(name) for name in ("tool_calls", "function_call") if name in fields}
    # Unused parts of a message may hold its reasoning.
    kept = {name: value for name, value in fields.items() if name not in (*_PRIVATE, "content")}
    return _turn(view, thread or file_name, sensitivity, message | {"metadata": _metadata(kept)})


def _turn(view: View, thread: object, sensitivity: str, message: Json) -> Entry | None:
    try:
        kept = parse_messages([message])
    except InvalidInput as error:
        raise InvalidInput(re.sub(r"^messages\[0\]: | No message was stored\.$", "", str(error))) from None
    if not kept:
        return None
    text = "\n".join(piece.text for piece in kept)
    return view, Turn(checks.label(thread, "thread"), sensitivity, message, kept[0].role, text)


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


def _from_cell(value: Any) -> Any:
    """A table's cell may hold a list or an object, as JSON or as Python prints it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(InvalidInput, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return checks.json_value(parse(value), "A cell")
    return value


def _tags(value: Any) -> Any:
    """A list in a cell may be JSON's, Python's, NumPy's (no commas), PostgreSQL's or typed by hand."""
    if isinstance(value, str) and value[0] + value[-1] in ("[]", "()", "{}"):
        try:
            value = list(json.loads(value))
        except (ValueError, RecursionError):
            value = value[1:-1]
            if not _QUOTED.sub("", value).strip(", "):
                value = [re.sub(r"\\(.)", r"\1", tag) for _, tag in _QUOTED.findall(value)]
            else:
                value = [tag.strip("'\" ") for tag in value.split(",")]
    tags = re.split("[,;|]", value) if isinstance(value, str) else value
    if not isinstance(tags, list):
        return tags
    return [tag.strip() if isinstance(tag, str) else tag for tag in map(_name, tags) if str(tag).strip()]


def _speaker(fields: Json) -> Json:
    role, name = _take(fields, "role"), _name(_take(fields, *_SPEAKER, "name", "author"))
    if role is None and str(name).lower() in _ROLES:
        role, name = name, None
    return {"role": role or "user", "name": name}


def _note_fields(fields: Json, zone: str) -> Json:
    """Cells are text, and `draft_note` takes values. It alone says which are right."""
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


def _structures(fields: Json, check: Callable[[Json], object]) -> Json:
    """The other fields of `remember`, such as `payload`. What is no such thing stays a column."""
    taken: Json = {}
    for name in [name for name in FIELDS if name in fields and name not in ("metadata", "type")]:
        value = _from_cell(fields[name])
        with suppress(InvalidInput, TypeError):
            value = Decay(**value) if name == "decay" else value
            check(taken | {name: value})
            taken[name] = value
            del fields[name]
    return taken


def _metadata(fields: Json) -> Json:
    """Every column that nothing else has taken."""
    if isinstance(own := _from_cell(fields.get("metadata")), dict):
        return {name: value for name, value in fields.items() if name != "metadata"} | own
    return fields
