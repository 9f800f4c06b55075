"""Argument checks, the same for every store and interface."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput


def encodable(text: str) -> str:
    """For text that is not the caller's to mend. Each lone surrogate becomes one "?", so offsets hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def string(value: object, name: str, limit: int) -> str:
    """Text that every backend can store, within `limit` bytes."""
    if not isinstance(value, str):
        raise InvalidInput(f"{name} must be a string, not {type(value).__name__}.")
    try:
        oversized = len(value) > limit or len(value.encode()) > limit
    except UnicodeEncodeError:
        raise InvalidInput(f"{name} holds a lone surrogate; decode its source as UTF-8 first.") from None
    if oversized:
        raise InvalidInput(f"{name} is over the limit of {limit:,} bytes; shorten or split it.")
    if "\0" in value:
        raise InvalidInput(f"{name} holds a NUL character, which databases cannot store; remove it.")
    return value


def text(value: object, name: str = "text", limit: int = limits.TEXT_BYTES) -> str:
    checked = string(value, name, limit)
    if not checked.strip():
        raise InvalidInput(f"{name} is empty; give it some text.")
    return checked


def label(value: object, name: str) -> str:
    """A short identifier: a scope part, thread, key or tag."""
    return text(value, name, limits.NAME_BYTES)


def optional_label(value: object, name: str) -> str | None:
    return None if value is None else label(value, name)


def choice(value: object, name: str, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InvalidInput(f"{name} must be one of {', '.join(allowed)}; got {str(value)[:40]!r}.")
    return value


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{name} must be True or False, not {type(value).__name__}.")
    return value


def number(value: object, name: str, low: float, high: float = 1e300) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        bound = f"of at least {low:g}" if high == 1e300 else f"from {low:g} to {high:g}"
        raise InvalidInput(f"{name} must be a finite number {bound}.")
    return float(value)


def count(value: object, name: str, low: int = 1, high: int = limits.K) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InvalidInput(f"{name} must be a whole number from {low} to the limit of {high:,}.")
    return value


def items(value: object, name: str, limit: int) -> list[Any]:
    """A bounded list; a lone string counts as a list of one."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Mapping | bytes) or not isinstance(value, Iterable):
        raise InvalidInput(f"{name} must be a list, not {type(value).__name__}.")
    listed = [item for _, item in zip(range(limit + 1), value, strict=False)]
    if len(listed) > limit:
        raise InvalidInput(f"{name} is over the limit of {limit:,} items; send fewer at a time.")
    return listed


def tags(value: object) -> list[str]:
    if value is None:
        return []
    return list(dict.fromkeys(label(tag, "a tag") for tag in items(value, "tags", limits.TAGS)))


def json_value(value: object, name: str) -> Any:
    """A private copy of `value`, which must survive a round trip through JSON."""
    budget = limits.JSON_BYTES
    too_large = InvalidInput(f"{name} is over the limit of {limits.JSON_BYTES:,} bytes of JSON; shorten it.")

    def copy(node: object, depth: int) -> Any:
        nonlocal budget
        budget -= len(node) if isinstance(node, str) else 1
        if budget < 0:
            raise too_large
        if isinstance(node, str):
            return string(node, name, limits.JSON_BYTES)
        if node is None or (isinstance(node, int) and abs(node) < 1e300):
            return node
        if isinstance(node, float) and math.isfinite(node):
            return node
        if not isinstance(node, Mapping | list | tuple):
            raise InvalidInput(
                f"{name} holds a {type(node).__name__} that JSON cannot; use text, finite numbers, "
                "booleans, lists and dicts."
            )
        if depth > limits.JSON_DEPTH:
            raise InvalidInput(f"{name} is nested past the limit of {limits.JSON_DEPTH} levels; flatten it.")
        if not isinstance(node, Mapping):
            return [copy(item, depth + 1) for item in node]
        if not all(isinstance(key, str) for key in node):
            raise InvalidInput(f"{name} has a key that is not a string; JSON keys are strings.")
        return {copy(key, depth): copy(item, depth + 1) for key, item in node.items()}

    copied = copy(value, 1)
    if len(json.dumps(copied, ensure_ascii=False, separators=(",", ":")).encode()) > limits.JSON_BYTES:
        raise too_large
    return copied


def json_object(value: object, name: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{name} must be a dict, not {type(value).__name__}.")
    copied: dict[str, Any] = json_value(value, name)
    return copied


def metadata(value: object) -> dict[str, Any]:
    checked = json_object(value, "metadata")
    for key in items(checked.keys(), "metadata", limits.METADATA_KEYS):
        string(key, "a metadata key", limits.NAME_BYTES)
    return checked
