"""Days as numbers, and the days that a passage speaks of."""

from datetime import date

from mnemeter.text.dates import find_dates

_EPOCH = date(1970, 1, 1).toordinal()
_NO_DAYS = (2**30, -(2**30) + 1)  # an empty range, which overlaps nothing


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH


def days_mentioned(text: str, written: date) -> tuple[int, int]:
    """First and last day of the text's first date. "Yesterday" counts from when it was written."""
    spans = find_dates(text, written)
    return (day_number(spans[0].first), day_number(spans[0].last)) if spans else _NO_DAYS
