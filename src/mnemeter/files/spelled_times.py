"""Times as people and data sets spell them. One with no offset is read in a stated zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo

from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput

_LONGEST_SPELLING = 100
_WEEKDAY = re.compile(r"\([A-Za-z]{3}\)")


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


def parse_stamp(value: object, zone_name: str) -> datetime | None:
    """A time from a file's field, which may be blank or seconds since 1970."""
    text = "" if value is None else str(value).strip()
    # Nine or ten digits can only be seconds since 1970; 20240315 is a date.
    if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"[0-9]{13}", text):  # milliseconds, as JavaScript writes them
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    return parse_moment(text or None, zone_name)


def parse_time(text: str) -> datetime:
    """A time with no offset is read as UTC. A fault is a ValueError, for the caller to locate."""
    moment = _as_written(text.strip())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _as_written(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    with suppress(ValueError, ArithmeticError):
        if moment := _only_reading(" ".join(_WEEKDAY.sub(" ", text).replace(",", " ").split())):
            return moment
    raise ValueError(f"the time {text!r} is unknown or ambiguous; write it as 2024-03-15T09:30:00Z")


def _only_reading(text: str) -> datetime | None:
    """dateutil guesses the order of day and month and fills in gaps, so it is asked with opposite guesses."""
    if len(text) > _LONGEST_SPELLING:
        return None
    with forks.held_off():
        from dateutil.parser import parse

    first, second = (
        parse(text, default=datetime.fromisoformat(default), dayfirst=dayfirst, tzinfos=_refuse_zone)
        for default, dayfirst in (("2000-01-01", False), ("2004-03-03", not text[:4].isdigit()))
    )
    return first if first == second and re.search(rf"\b{first.year:04}\b", text) else None


def _refuse_zone(name: str | None, offset: int | None) -> None:
    """CST is several zones, and dateutil reads GMT+3 as three hours behind."""
    if name or offset is not None:
        raise ValueError("an offset needs ISO 8601")


def _in_zone(naive: datetime, zone: tzinfo | None) -> datetime:
    first, second = (naive.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first != second and naive.time() not in (time.min, time.max):
        raise ValueError("the clocks changed then, so add the offset, as in +02:00")
    return first.astimezone(zone)
