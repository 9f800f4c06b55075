"""Fill in `{name}` and `${VARIABLE}`. It is done in one pass, so a value is never read as a template."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

EVERYWHERE = frozenset({"space", "folder"})
OF_AN_ITEM = frozenset({"id", "text", "speaker", "role", "thread", "at"})
OF_A_SEARCH = frozenset({"query", "word", "k"})
_NAMES = EVERYWHERE | OF_AN_ITEM | OF_A_SEARCH
_PLACEHOLDER = re.compile(r"(\$?)\{([A-Za-z_]\w*)\}")

Values = Mapping[str, object]


def _requoted(template: Any) -> Any:
    """YAML reads `{query}` without quotes as a mapping."""
    if isinstance(template, dict) and list(template.values()) == [None]:
        return f"{{{next(iter(template))}}}" if next(iter(template)) in _NAMES else template
    return template


def used_in(template: Any) -> set[str]:
    """The names in a template. A variable's keeps its $."""
    match _requoted(template):
        case str(text):
            return {sign + name for sign, name in _PLACEHOLDER.findall(text)}
        case dict(fields):
            return used_in(list(fields.values()))
        case list(parts):
            return set().union(*map(used_in, parts))
    return set()


def fill(template: Any, values: Values) -> Any:
    """A placeholder that stands alone keeps its value's type, and its field is left out if it has none."""
    match _requoted(template):
        case str(text):
            alone = _PLACEHOLDER.fullmatch(text)
            return _value(alone, values) if alone else fill_text(text, values)
        case dict(fields):
            filled = {name: fill(value, values) for name, value in fields.items()}
            return {
                name: value for name, value in filled.items() if value is not None or fields[name] is None
            }
        case list(parts):
            return [fill(part, values) for part in parts]
    return template


def fill_text(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    def text(match: re.Match[str]) -> str:
        value = _value(match, values)
        return "" if value is None else escape(str(value))

    return _PLACEHOLDER.sub(text, template)


def _value(match: re.Match[str], values: Values) -> object:
    return os.environ[match[2]].strip() if match[1] else values[match[2]]
