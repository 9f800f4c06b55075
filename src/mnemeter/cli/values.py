"""Read the KEY=VALUE pairs that people type."""

import json
import re
from contextlib import suppress
from typing import Any

from mnemeter.model.errors import InvalidInput

_PAIR = re.compile(r"(?P<key>[^<>=!]*[^<>=!\s])\s*(?P<operator>>=|<=|=(?!=))\s*(?P<value>.*)", re.DOTALL)
_OPERATORS = {">=": "gte", "<=": "lte"}


def parse_metadata(pairs: list[str] | None) -> dict[str, Any] | None:
    metadata = {}
    for pair in pairs or ():
        key, operator, value = _split(pair)
        if operator != "=" or key in metadata:
            raise InvalidInput(f"--meta takes KEY=VALUE, each key once; not {pair!r}.")
        metadata[key] = value
    return metadata or None


def parse_where(conditions: list[str] | None) -> dict[str, Any] | None:
    """Several values for one key mean any of them."""
    where: dict[str, dict[str, Any]] = {}
    for condition in conditions or ():
        key, operator, value = _split(condition)
        tests = where.setdefault(key, {})
        if operator == "=":
            tests.setdefault("in", []).append(value)
        elif tests.setdefault(_OPERATORS[operator], value) != value:
            raise InvalidInput(f"--where has two values for {key}{operator}. Give one.")
    return where or None


def _split(pair: str) -> tuple[str, str, Any]:
    match = _PAIR.fullmatch(pair.strip())
    if not match:
        raise InvalidInput(f"Cannot read {pair!r}. Write KEY=VALUE; --where also takes KEY>=N and KEY<=N.")
    return match["key"], match["operator"], _json_or_text(match["value"])


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = json.loads(text, parse_constant=str)
        # 3.10 and 1e5 would come back spelled otherwise, and are more likely a version or an id.
        if not isinstance(value, float) or repr(value) == text:
            return value
    return text
