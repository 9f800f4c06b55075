"""From a caller's fields to a row that is ready to store: the one place that checks them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from mnemeter.model import checks, forks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import MEMORY_TYPES, Decay
from mnemeter.model.scope import View, level
from mnemeter.model.times import DAY, SECOND, from_micros, to_micros
from mnemeter.store.rows import Row

SOURCE_KINDS = ("event", "artifact", "tool_call", "observation", "outcome")
TRIPLE = ("subject", "predicate", "object")
DECAY_COLUMNS = ("half_life", "salience_floor", "gain", "prunable")

_SOURCE_FIELDS = ("kind", "ref", "timestamp", "hash", "created_by")
_LONGEST_HALF_LIFE = 365_000 * DAY // SECOND


def draft_row(view: View, now: int, text: object, *, base: Row | None = None, **fields: object) -> Row:
    """A new row from `remember`'s fields, `evidence` aside. A field that is None counts as omitted.

    Omitted fields come from `base`, except what held only for its text: `at`, `provenance`, and
    a fact's object and evidence.
    """
    given = {name: value for name, value in fields.items() if value is not None}
    row = Row(text=checks.text(text), type="semantic", project=view.project, at=now)
    if base is not None:
        _inherit(row, base)
    payload, triple, decay = (given.pop(name, None) for name in ("payload", "triple", "decay"))
    for name, value in given.items():
        setattr(row, name, _CHECKS[checks.choice(name, "A field", tuple(_CHECKS))](value))
    if base is not None and row.type != base.type:
        row.payload = {}
    if payload is not None:
        _set_payload(row, payload, given)
    if triple is not None:
        _set_triple(row, triple)
    if decay is not None:
        _set_decay(row, decay)
    if row.valid_from is not None and row.valid_until is not None and row.valid_from >= row.valid_until:
        raise InvalidInput("valid_from is not before valid_until, so it would never hold; correct one.")
    view.require_writable(row.sensitivity)
    return row


def _inherit(row: Row, base: Row) -> None:
    for name in _INHERITED:
        setattr(row, name, deepcopy(getattr(base, name)))
    if base.type == "semantic" and row.text != base.text:
        for name in ("object", "evidence", "revision"):
            row.payload.pop(name, None)


def _set_payload(row: Row, payload: object, given: Mapping[str, object]) -> None:
    row.payload = checks.json_object(payload, "payload")
    if not row.payload:
        return
    with forks.held_off():
        from mnemeter.model.payloads import validated

        row.payload = validated(row.type, row.payload)
    # What a payload says of its thread and validity binds as the arguments do.
    validity = row.payload.get("validity", {})
    stated = {
        "thread": row.payload.get("thread_id"),
        "valid_from": validity.get("start"),
        "valid_until": validity.get("end"),
    }
    for name, value in stated.items():
        if value:
            checked = _CHECKS[name](value)
            if name in given and checked != getattr(row, name):
                raise InvalidInput(f"{name} and the payload disagree; give it in one place.")
            setattr(row, name, checked)


def _set_triple(row: Row, triple: object) -> None:
    if row.type != "semantic":
        raise InvalidInput(f"Only a semantic memory has a triple; leave it out for type {row.type}.")
    if not isinstance(triple, list | tuple) or len(triple) != len(TRIPLE):
        raise InvalidInput("triple must be three values: (subject, predicate, object).")
    row.payload |= {
        "subject": checks.text(triple[0], "The triple's subject"),
        "predicate": checks.label(triple[1], "The triple's predicate"),
        "object": checks.json_value(triple[2], "The triple's object"),
    }


def _set_decay(row: Row, decay: object) -> None:
    if not isinstance(decay, Decay):
        raise InvalidInput(f"decay must be a mnemeter.Decay, not {type(decay).__name__}.")
    row.half_life = None
    if decay.half_life is not None:
        seconds = checks.number(decay.half_life, "decay.half_life, in seconds,", 0.001, _LONGEST_HALF_LIFE)
        row.half_life = round(seconds * SECOND)
    row.salience_floor = checks.number(decay.floor, "decay.floor", 0, 1)
    row.gain = checks.number(decay.gain, "decay.gain", 0, 1)
    row.prunable = int(checks.flag(decay.prunable, "decay.prunable"))


def _provenance(value: object) -> list[dict[str, Any]]:
    sources = [_source(source) for source in checks.items(value, "provenance", limits.K)]
    checked: list[dict[str, Any]] = checks.json_value(sources, "provenance")
    return checked


def _source(source: object) -> dict[str, str]:
    if not isinstance(source, Mapping):
        raise InvalidInput('provenance must be a list like [{"kind": "artifact", "ref": "README.md"}].')
    checked = {"kind": checks.choice(source.get("kind"), "A provenance kind", SOURCE_KINDS)}
    for name, value in source.items():
        checks.choice(name, "A provenance field", _SOURCE_FIELDS)
        if name == "timestamp" and value:
            checked[name] = from_micros(to_micros(value, "A provenance timestamp")).isoformat()
        else:
            checked[name] = checks.string(value, f"A provenance {name}", limits.QUERY_BYTES)
    return checked


def _time(name: str) -> Callable[[object], int]:
    return lambda value: to_micros(value, name)


FIELDS: dict[str, Callable[[object], Any] | None] = {
    "type": lambda value: checks.choice(value, "type", MEMORY_TYPES),
    "key": lambda value: checks.label(value, "key"),
    "tags": checks.tags,
    "metadata": checks.metadata,
    "sensitivity": level,
    "confidence": lambda value: checks.number(value, "confidence", 0, 1),
    "at": _time("at"),
    "expires": _time("expires"),
    "pinned": lambda value: int(checks.flag(value, "pinned")),
    "payload": None,
    "triple": None,
    "provenance": _provenance,
    "valid_from": _time("valid_from"),
    "valid_until": _time("valid_until"),
    "decay": None,
    "thread": lambda value: checks.label(value, "thread"),
}
"""What a caller may set, each with the check that gives its column. None: `draft_row` sets it apart."""

_CHECKS = {name: check for name, check in FIELDS.items() if check}
_INHERITED = (_CHECKS.keys() - {"at", "provenance"}) | {"project", "payload", *DECAY_COLUMNS}
