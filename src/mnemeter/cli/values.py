"""Read the times and KEY=VALUE pairs that people type."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo
from typing import Any

from mnemeter.model.errors import InvalidInput

_PAIR = re.compile(r"(?P<key>[^<>=!]*[^<>=!\s])\s*(?P<operator>>=|<=|=(?!=))\s*(?P<value>.*)", re.DOTALL)
_OPERATORS = {">=": "gte", "<=": "lte"}


def parse_zone(name: str) -> tzinfo | None:
    """None stands for the machine's own zone, as it does in `datetime.astimezone`."""
    if name.lower() in ("utc", "local"):
        return UTC if name.lower() == "utc" else None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidInput(f"{name!r} is not a time zone. Use UTC, local or one like Europe/Paris.") from None


def parse_moment(text: str | None, zone_name: str, *, end_of_day: bool = False) -> datetime | None:
    """With `end_of_day`, a date alone means its last instant, so that a range includes that day."""
    zone = parse_zone(zone_name)
    if text is None:
        return None
    try:
        moment = _as_written(text.strip())
        if end_of_day and moment.time() == time.min and not re.search(r":|\dT\d", text.upper()):
            moment = datetime.combine(moment, time.max)
        return moment if moment.tzinfo else _in_zone(moment, zone)
    except (ValueError, OverflowError) as error:
        raise InvalidInput(f"Cannot read {text!r} as a time: {error}.") from None


def _as_written(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    from mnemeter.evaluation.datasets.times import parse_time

    return parse_time(text).replace(tzinfo=None)  # none of its other spellings has an offset


def _in_zone(naive: datetime, zone: tzinfo | None) -> datetime:
    first, second = (naive.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first != second and naive.time() not in (time.min, time.max):
        raise ValueError("the clocks changed then, so add the offset, as in +02:00")
    return first.astimezone(zone)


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
