"""Times as data sets spell them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime

# Only spellings with one reading: 01/02/2024 has two.
_DATES = ("%Y/%m/%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B-%d-%Y", "%d-%b-%Y")
_SPELLINGS = (
    "%I:%M %p on %d %B %Y",
    *(date + time for date in _DATES for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p")),
)
_WEEKDAY = re.compile(r"\([A-Za-z]{3}\)")


def parse_time(text: str) -> datetime:
    """A time with no offset is read as UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip().upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    plain = " ".join(_WEEKDAY.sub(" ", text).replace(",", " ").split())
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(plain, spelling).replace(tzinfo=UTC)
    raise ValueError(f"the time {text!r} is unknown or ambiguous; write it as 2024-03-15T09:30:00Z")
