"""A call's arguments as JSON. What JSON would silently change is refused here, as the library refuses it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from types import UnionType
from typing import Any, Union, get_args, get_origin

from mnemeter.api.verbs.catalogue import Verb
from mnemeter.model import checks, limits
from mnemeter.model.captures import with_results_cut
from mnemeter.model.errors import InvalidInput
from mnemeter.model.messages import Message, parse_messages
from mnemeter.model.record import Decay, plain
from mnemeter.model.scope import HIGHEST, SENSITIVITIES, View
from mnemeter.model.times import from_micros, to_micros

_MOST_ITEMS = max(limits.K, limits.MESSAGES)


def scope_of(view: View) -> dict[str, Any]:
    """Only what the view narrows: the server fills in the rest from the key."""
    parts = {
        "tenant": view.tenant,
        "user": view.user,
        "agent": view.agent,
        "project": view.project,
        "all_projects": view.all_projects,
        "max_sensitivity": view.max_level < HIGHEST and SENSITIVITIES[view.max_level],
        "also": [scope_of(other) for other in view.also],
    }
    return {name: value for name, value in parts.items() if value}


def encode(arguments: Mapping[str, Any], verb: Verb, verbs: Mapping[str, Verb]) -> dict[str, Any]:
    encoded: dict[str, Any] = {}
    for name, value in arguments.items():
        if name in ("messages", "history") and value is not None:
            # Read here, so that SDK objects work and images are not uploaded.
            encoded[name] = [_message(message) for message in parse_messages(value)]
        elif isinstance(value, tzinfo):
            encoded[name] = str(value)
        elif name == "notes":
            notes = enumerate(checks.items(value, name, limits.MESSAGES))
            encoded[name] = [_note(note, position, verbs["remember"]) for position, note in notes]
        elif name == "content" and arguments.get("kind") == "tool_output":
            encoded[name] = _argument(with_results_cut(value), name, Any)
        else:
            encoded[name] = _argument(value, name, verb.hints.get(name, Any))
    return encoded


def _message(message: Message) -> dict[str, Any]:
    parts = {
        "role": message.role,
        "content": message.text,
        "name": message.speaker,
        "at": None if message.at is None else from_micros(message.at).isoformat(),
        "id": message.id,
        "tags": message.tags,
        "metadata": message.metadata,
        "former": message.former,
    }
    return {name: value for name, value in parts.items() if value}


def _note(note: object, position: int, remember: Verb) -> Any:
    try:
        if not isinstance(note, Mapping):
            return checks.json_value(note, "a note")
        return {str(key): _argument(item, key, remember.hints.get(key, Any)) for key, item in note.items()}
    except InvalidInput as error:
        raise InvalidInput(f"notes[{position}]: {error} No note was stored.") from None


def _argument(value: Any, name: str, hint: Any) -> Any:
    if value is None:
        return None
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    kinds = [get_origin(kind) or kind for kind in options]
    if datetime in kinds:
        return _time(value, name)
    if Decay in kinds:
        if not isinstance(value, Decay):
            raise InvalidInput(f"{name} must be a mnemeter.Decay, not {type(value).__name__}.")
        return {key: _argument(part, f"{name}.{key}", float) for key, part in plain(value).items()}
    lone = str in kinds and (isinstance(value, str) or not isinstance(value, Iterable))
    if (Sequence in kinds or Iterable in kinds) and not lone:
        return [_item(item, name) for item in checks.items(value, name, _MOST_ITEMS)]
    if isinstance(value, str):
        return value
    if str in kinds and not isinstance(value, int | float):
        return checks.string(value, name, limits.TEXT_BYTES)
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"{name} must be a finite number.")
    return checks.json_value(value, name)


def _item(item: Any, name: str) -> Any:
    """One of a list. A dict in a list, such as a source in `provenance`, may carry its own time."""
    if isinstance(item, Mapping):
        item = {key: _time(part, name) if isinstance(part, datetime) else part for key, part in item.items()}
    return item if isinstance(item, str) else checks.json_value(item, name)


def _time(value: object, name: str) -> str:
    return from_micros(to_micros(value, name)).isoformat()
