"""JSON bodies to a verb's arguments, and results to JSON. The verbs check the values themselves."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from datetime import datetime
from typing import Any, get_args, get_origin

from pydantic_core import PydanticSerializationError, to_json

from mnemeter.api.memory import VERBS
from mnemeter.api.verbs.catalogue import Verb
from mnemeter.model.checks import encodable
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import Decay, Hit, plain

_DECAY_FIELDS = [part.name for part in fields(Decay)]
_NAME_CHARACTERS = 40


def parse_body(body: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(body) if body else {}
    except (ValueError, RecursionError):
        raise InvalidInput("The body is not valid JSON; send one JSON object in UTF-8.") from None
    if not isinstance(parsed, dict):
        raise InvalidInput("The body must be a JSON object that holds the arguments by name.")
    if not isinstance(parsed.get("scope", {}), dict):
        raise InvalidInput('scope must be an object such as {"user": "ada"}, or be left out.')
    shared = parsed.get("scope", {}).get("also")
    for other in shared if isinstance(shared, list) else ():
        if isinstance(other, dict) and other.get("also", []) != []:
            raise InvalidInput("A scope in also cannot have its own also; put them all in one list.")
    return parsed


def gives_hits(verb: Verb) -> bool:
    """Such a verb also takes `compact`."""
    return bool(verb.hints["return"] == list[Hit])


def arguments_of(verb: Verb, body: dict[str, Any], *, scoped: bool = True) -> dict[str, Any]:
    parameters = verb.signature.parameters
    _refuse_unknown(body, [*parameters, *["scope"] * scoped, *["compact"] * gives_hits(verb)], verb.name)
    missing = [name for name, one in parameters.items() if one.default is one.empty and name not in body]
    if missing:
        raise InvalidInput(f"{verb.name} needs {', '.join(missing)}; add that to the body.")
    arguments = {name: _revived(body[name], verb.hints[name]) for name in parameters if name in body}
    if verb.name == "remember_many" and isinstance(arguments["notes"], list):
        arguments["notes"] = [_note(note) for note in arguments["notes"]]
    return arguments


def encode(result: object) -> str:
    """The JSON of `plain(result)`."""
    data = plain(result)
    try:
        return to_json(data).decode()
    except PydanticSerializationError:  # a lone surrogate, or deep nesting
        return encodable(json.dumps(data, separators=(",", ":"), ensure_ascii=False))


def _revived(value: Any, hint: Any) -> Any:
    """Restore the types that JSON lacks. What does not fit goes on as it is, for the verb to refuse."""
    options = (hint, *get_args(hint))
    if isinstance(value, str) and datetime in options:
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    if isinstance(value, list) and any(get_origin(option) is tuple for option in options):
        return tuple(value)
    if isinstance(value, dict) and Decay in options:
        _refuse_unknown(value, _DECAY_FIELDS, "decay")
        return Decay(**value)
    return value


def _note(note: Any) -> Any:
    """Read as the body of `remember` is."""
    hints = VERBS["remember"].hints
    return (
        {name: _revived(value, hints.get(name)) for name, value in note.items()}
        if isinstance(note, dict)
        else note
    )


def _refuse_unknown(given: Collection[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise InvalidInput(
                f"{owner} has no field {name[:_NAME_CHARACTERS]!r}; its fields are {', '.join(known)}."
            )
