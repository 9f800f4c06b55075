"""Times as people and data sets spell them. One with no offset is read in a stated zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo

from mnemeter.model.errors import InvalidInput

_DATES = (
    *("%Y/%m/%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B-%d-%Y", "%d-%b-%Y"),
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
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
    plain = " ".join(_WEEKDAY.sub(" ", text).replace(",", " ").split())
    readings = set(_readings(plain))
    if len(readings) == 1:  # 15/03/2024 has one, and 01/02/2024 two
        return readings.pop()
    raise ValueError(f"the time {text!r} is unknown or ambiguous; write it as 2024-03-15T09:30:00Z")


def _readings(text: str) -> Iterator[datetime]:
    clocks = [clock for clock in _CLOCKS if clock.count(":") == text.count(":")]
    spellings = (
        ["%I:%M %p on %d %B %Y"] if " on " in text.lower() else [d + c for d in _DATES for c in clocks]
    )
    for spelling in spellings:
        with suppress(ValueError):
            yield datetime.strptime(text, spelling)  # noqa: DTZ007 (the caller knows the zone)


def _in_zone(naive: datetime, zone: tzinfo | None) -> datetime:
    first, second = (naive.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first != second and naive.time() not in (time.min, time.max):
        raise ValueError("the clocks changed then, so add the offset, as in +02:00")
    return first.astimezone(zone)
