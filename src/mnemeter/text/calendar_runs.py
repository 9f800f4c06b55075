"""Calendar arithmetic: the runs of days that words such as "last week" or "late May" stand for."""

from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # first month, in the north
UNIT_DAYS = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14, "month": 30, "quarter": 91, "year": 365}
_UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_WEEKDAY_NUMBERS = {name[:3]: number for number, name in enumerate(WEEKDAYS)}
_SATURDAY = 5


class Period(NamedTuple):
    """Days from `first` to `last`, both included."""

    first: date
    last: date
    any_year: bool = False


def month_number(name: str) -> int:
    return _MONTH_NUMBERS[name[:3]]


def shifted(day: date, count: int) -> date:
    return day + timedelta(days=count)


def days(first: date, count: int = 1) -> Period:
    return Period(first, shifted(first, count - 1))


def months(year: int, month: int, count: int = 1) -> Period:
    """`count` whole months; `month` may lie outside 1-12 and then counts into other years."""
    first_year, first_month = divmod(year * 12 + month - 1, 12)
    last_year, last_month = divmod(year * 12 + month + count - 2, 12)
    last_day = monthrange(last_year, last_month + 1)[1]
    return Period(date(first_year, first_month + 1, 1), date(last_year, last_month + 1, last_day))


def in_year(period: Period, year: int) -> Period:
    """A period written without a year, placed so that it starts in `year`."""
    years = year - period.first.year
    return Period(_years_later(period.first, years), _years_later(period.last, years))


def _years_later(day: date, years: int) -> date:
    last = months(day.year + years, day.month).last
    return last.replace(day=min(day.day, last.day))


def calendar_unit(unit: str, day: date, offset: int) -> Period:
    """The day, week, weekend, month, quarter or year `offset` of them away from the one around `day`."""
    if unit == "day":
        return days(shifted(day, offset))
    if unit in _UNIT_MONTHS:
        size = _UNIT_MONTHS[unit]
        return months(day.year, ((day.month - 1) // size + offset) * size + 1, size)
    monday = shifted(day, offset * UNIT_DAYS[unit] - day.weekday())
    return days(shifted(monday, _SATURDAY), 2) if unit == "weekend" else days(monday, UNIT_DAYS[unit])


def relative(name: str, day: date, direction: int) -> Period:
    """The unit, weekday, month or season called `name` before (-1), around (0) or after (1) `day`."""
    if name in UNIT_DAYS:
        return calendar_unit(name, day, direction)
    if name in SEASONS:
        return _yearly(SEASONS[name], 3, day, direction)
    if name[:3] in _MONTH_NUMBERS:
        return _yearly(month_number(name), 1, day, direction)
    ahead = _WEEKDAY_NUMBERS[name[:3]] - day.weekday()
    if direction:
        ahead = direction * (direction * ahead % 7 or 7)
    return days(shifted(day, ahead))


def _yearly(month: int, count: int, day: date, direction: int) -> Period:
    nearby = [months(day.year + years, month, count) for years in (-2, -1, 0, 1)]
    if direction < 0:
        return max(period for period in nearby if period.last < day)
    if direction > 0:
        return min(period for period in nearby if period.first > day)
    return min(nearby, key=lambda period: max(period.first - day, day - period.last))


def third(period: Period, which: int) -> Period:
    """The early (0), middle (1) or late (2) part of a period."""
    length = (period.last - period.first).days + 1
    if length < 3:
        return period
    first = shifted(period.first, length * which // 3)
    return Period(first, shifted(period.first, length * (which + 1) // 3 - 1), period.any_year)


def nth(period: Period, name: str, position: int, count: int = 1) -> Period:
    """The first (1), second (2) … or last (-1) `count` units, or weekday, called `name` in a period."""
    if name == "half":
        size = (period.last - period.first).days // 2 + 1
        found = days(period.first, size) if position == 1 else days(shifted(period.last, 1 - size), size)
    elif name in _UNIT_MONTHS:
        edge, offset = (period.last, 1 - count) if position < 0 else (period.first, (position - 1) * count)
        size = _UNIT_MONTHS[name]
        found = months(edge.year, calendar_unit(name, edge, 0).first.month + offset * size, count * size)
    elif name in UNIT_DAYS and name != "weekend":
        size = UNIT_DAYS[name] * count
        edge, offset = (shifted(period.last, 1), -1) if position < 0 else (period.first, position - 1)
        found = days(shifted(edge, offset * size), size)
    else:
        weekday, size = ("saturday", 2) if name == "weekend" else (name, 1)
        if position < 0:
            found = days(relative(weekday, shifted(period.last, 1), -1).first, size)
        else:
            found = days(relative(weekday, shifted(period.first, 7 * position - 8), 1).first, size)
    return found._replace(any_year=period.any_year)
