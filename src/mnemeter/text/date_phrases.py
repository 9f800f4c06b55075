"""The plain ways to write a date, each a pattern over lower-case text and a function that reads it."""

import re
from calendar import isleap
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from mnemeter.text import calendar_runs
from mnemeter.text.calendar_runs import Period

_SHORT_MONTHS = ("jan", "feb", "mar", "apr", "jun", "jul", "aug", "sept", "sep", "oct", "nov", "dec")
_SHORT_WEEKDAYS = ("mon", "tues", "tue", "wed", "thurs", "thur", "thu", "fri", "sat", "sun")
_NUMBERS = (
    *("one", "two", "three", "four", "five", "six"),
    *("seven", "eight", "nine", "ten", "eleven", "twelve"),
)
_VAGUE_COUNTS = {"couple": (2, 3), "few": (2, 5), "several": (3, 7), "some": (2, 7)}
_DIRECTIONS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1, "upcoming": 1}
_NEAR_DAYS = {
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **{"yesterday": -1, "last night": -1, "tomorrow": 1},
}

_ANY_MONTH = rf"(?:{'|'.join(calendar_runs.MONTHS + _SHORT_MONTHS)})\b"
_MONTH = rf"(?P<month>{_ANY_MONTH})"
_SEASON = "|".join(calendar_runs.SEASONS)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>[0-3]?\d)(?P<ordinal>st|nd|rd|th)?"
_THEN_YEAR = r"(?:\.?(?:, ?| of |[ /-])(?P<year>(?:19|20)\d\d|(?:last|this|next) year))"
UNIT = "|".join(sorted(calendar_runs.UNIT_DAYS, reverse=True))
WEEKDAY = "|".join(calendar_runs.WEEKDAYS + _SHORT_WEEKDAYS)
COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)}|(?:a )?(?:couple(?: of)?|few)|several|some|an?)"
# A date stands alone: "PROJ-2023", "v1.2.2023", "host:2023" and "2023.1" are names of other things.
_OPENS = r"(?<![a-z0-9_#$€£@])(?<![a-z0-9][./:](?=\d))(?<![a-z]-(?=\d))"
_CLOSES = r"(?![a-z0-9_%]|[.:/]\d)"

_TIME_WORD_BEFORE = re.compile(
    r"\b(?:in|during|since|until|till|through|throughout|before|after|early|late|mid|as of"
    r"|(?:start|beginning|middle|end|half|quarter|month|weeks?|weekend|days?) (?:of|in))(?: the)?[ -]$"
)
_WEAK_TIME_WORD_BEFORE = re.compile(r"\b(?:of|for|from|by|around|between|to|and|over)(?: the)? $")
_YEAR_WORD_BEFORE = re.compile(r"\b(?:year|class of|from|by|around|between|\d{4} (?:and|to)) $")
_DAY_WORD_BEFORE = re.compile(rf"\b(?:on|by|from|since|until|before|after|of|between|to|{WEEKDAY}),? $")
_PART_OF_YEAR_BEFORE = re.compile(rf"\b(?:{_ANY_MONTH}|{_SEASON}|q[1-4])(?:,| of)? $")
_VERB_AFTER = re.compile(r" (?!(?:at|in|and|or|to|for|with|was|is|i|we|the)\b)[a-z]")
_PLURAL_AFTER = re.compile(r" (?!onwards|does|this)[a-z]{3,20}s\b")
_RANGE_AFTER = re.compile(rf" (?:and|to|until|through) {_MONTH}")
_RANGE_BEFORE = re.compile(rf"\b(?:between|from|in) {_MONTH}(?: \d{{1,4}})? (?:and|to|or) $")
_MEASURE_AFTER = re.compile(
    rf" ?(?:(?:{UNIT}|second|minute|hour|byte|word|step|token|row|line|mile|dollar|euro)s|ms|px|[kmg]b)\b"
)
_NOT_A_MONTH_AFTER = re.compile(r"['’]s\b| (?:be|have|not|also|need|want|take|seem|cause)\b")
_VERSION_BEFORE = re.compile(r"\b(?:version|ver|v|release|build)[.:]? $")
_NAMES_AND_WORDS = frozenset({"jan", "march", "mar", "april", "may", "june", "august", "sep", "dec"})
_LOOK_BACK = 64

Match = re.Match[str]
Reader = Callable[[Match, date], list[Period]]


def leading(pattern: re.Pattern[str], text: str, position: int) -> Match | None:
    """Match a pattern that ends in `$` against the few words before `position`."""
    return pattern.search(text, max(0, position - _LOOK_BACK), position)


def counts(words: str) -> tuple[int, int]:
    """The least and the most that a `COUNT` can mean."""
    word = words.removeprefix("a ").removesuffix(" of")
    if word in _VAGUE_COUNTS:
        return _VAGUE_COUNTS[word]
    count = int(word) if word.isdigit() else _NUMBERS.index(word) + 1 if word in _NUMBERS else 1
    return count, count


def _follows(pattern: re.Pattern[str], match: Match) -> bool:
    return leading(pattern, match.string, match.start()) is not None


def _precedes(pattern: re.Pattern[str], match: Match) -> bool:
    return pattern.match(match.string, match.end()) is not None


def _year(match: Match, today: date) -> int:
    written = match["year"] or "this year"
    return int(written) if written.isdigit() else today.year + _DIRECTIONS[written.split()[0]]


def _numeric(match: Match, today: date) -> list[Period]:
    if _follows(_VERSION_BEFORE, match):
        return []
    year = _year(match, today)
    if match["day"]:
        day = date(year, int(match["month"]), int(match["day"]))
        return [Period(day, day, not match["year"])]
    if not match["month"]:
        return [calendar_runs.months(year, 1, 12)]
    return [calendar_runs.months(year, int(match["month"]))._replace(any_year=not match["year"])]


def _short_range(match: Match, today: date) -> list[Period]:
    """The end repeats only what differs, as in 2026-07-25/26 and 2026-07-25/08-02."""
    first = date(int(match["year"]), int(match["month"]), int(match["day"]))
    last = date(
        int(match["last_year"] or first.year), int(match["last_month"] or first.month), int(match["last"])
    )
    return [Period(first, last)] if first <= last else []


def _either_order(match: Match, today: date) -> list[Period]:
    if _follows(_VERSION_BEFORE, match) or (len(match["year"]) == 2 and match["mark"] != "/"):
        return []
    year, one, other = int(match["year"]), int(match["one"]), int(match["other"])
    if year < 100:
        year += 2000 if year < 70 else 1900
    # Dots are written day first everywhere.
    readings = {(other, one)} if match["mark"] == "." else {(other, one), (one, other)}
    found = []
    for month, day in sorted(readings):
        with suppress(ValueError):
            found.append(calendar_runs.days(date(year, month, day)))
    return found


def _named_day(match: Match, today: date) -> list[Period]:
    month, day, year = calendar_runs.month_number(match["month"]), int(match["day"]), _year(match, today)
    if not match["year"]:
        if _precedes(_MEASURE_AFTER, match):
            return []
        if match[0].endswith(f"{day} may") and _reads_as_verb(match):
            return []
        while (month, day) == (2, 29) and not isleap(year):
            year -= 1
    last = date(year, month, day)
    first = last.replace(day=int(match["since"])) if match["since"] else last
    return [Period(min(first, last), max(first, last), not match["year"])]


def _reads_as_verb(match: Match) -> bool:
    """As in "step 3 may fail"."""
    return _precedes(_VERB_AFTER, match) and not _follows(_DAY_WORD_BEFORE, match)


def _named_month(match: Match, today: date) -> list[Period]:
    if not (match["year"] or _reads_as_month(match)):
        return []
    found = calendar_runs.months(_year(match, today), calendar_runs.month_number(match["month"]))
    return [found._replace(any_year=not match["year"])]


def _reads_as_month(match: Match) -> bool:
    if match["month"] not in _NAMES_AND_WORDS:
        return match["month"] in calendar_runs.MONTHS or _follows(_TIME_WORD_BEFORE, match)
    if _precedes(_NOT_A_MONTH_AFTER, match) or match.string.endswith(" the ", 0, match.start()):
        return False
    if _follows(_TIME_WORD_BEFORE, match) or _follows(_RANGE_BEFORE, match):
        return True
    nobodys_name = match["month"] == "march" and not match.string.endswith(("to ", "and "), 0, match.start())
    return _follows(_WEAK_TIME_WORD_BEFORE, match) and (nobodys_name or _precedes(_RANGE_AFTER, match))


def _season(match: Match, today: date) -> list[Period]:
    name, year = match["name"], _year(match, today)
    plain = name not in ("spring", "fall") and _follows(_WEAK_TIME_WORD_BEFORE, match)
    if not (match["year"] or plain or _follows(_TIME_WORD_BEFORE, match)):
        return []
    if name != "winter":
        return [
            calendar_runs.months(year, calendar_runs.SEASONS[name], 3)._replace(any_year=not match["year"])
        ]
    opening = calendar_runs.months(year, 0, 3)  # "winter 2023" may be at either end of 2023
    return (
        [opening, calendar_runs.months(year, 12, 3)] if match["year"] else [opening._replace(any_year=True)]
    )


def _quarter(match: Match, today: date) -> list[Period]:
    if not (match["year"] or _follows(_TIME_WORD_BEFORE, match)):
        return []
    found = calendar_runs.months(_year(match, today), 3 * int(match["quarter"]) - 2, 3)
    return [found._replace(any_year=not match["year"])]


def _whole_year(match: Match, today: date) -> list[Period]:
    likely = _follows(_YEAR_WORD_BEFORE, match) and not _precedes(_PLURAL_AFTER, match)
    if not (likely or _follows(_TIME_WORD_BEFORE, match)) or _precedes(_MEASURE_AFTER, match):
        return []
    return [calendar_runs.months(int(match["year"]), 1, 12)]


def _near_day(match: Match, today: date) -> list[Period]:
    return [calendar_runs.days(calendar_runs.shifted(today, _NEAR_DAYS[match[0]]))]


def _relative(match: Match, today: date) -> list[Period]:
    name, direction = match["name"], _DIRECTIONS[match["which"]]
    if name == "day" or (name == "may" and not direction and not _follows(_TIME_WORD_BEFORE, match)):
        return []  # "my last day", "this may help"
    if name == "year" and _follows(_PART_OF_YEAR_BEFORE, match):
        return []  # "May last year" belongs to a later rule
    rolling = match["which"] == "past" or (match["the"] and direction)
    if rolling and name in calendar_runs.UNIT_DAYS and name != "weekend":
        return [_stretch(today, direction * calendar_runs.UNIT_DAYS[name])]
    return [calendar_runs.relative(name, today, direction)]


def _stretch(today: date, count: int) -> Period:
    edge = calendar_runs.shifted(today, count)
    return Period(min(today, edge), max(today, edge))


def _rolling(match: Match, today: date) -> list[Period]:
    length = counts(match["count"])[1] * calendar_runs.UNIT_DAYS[match["unit"]]
    return [_stretch(today, _DIRECTIONS[match["which"]] * length)]


def _ago(match: Match, today: date) -> list[Period]:
    least, most = counts(match["count"])
    unit = match["unit"]
    if unit in ("week", "fortnight"):  # people round to the nearest week
        size = calendar_runs.UNIT_DAYS[unit]
        return [
            Period(
                calendar_runs.shifted(today, -most * size - 3), calendar_runs.shifted(today, 3 - least * size)
            )
        ]
    earliest, latest = (calendar_runs.calendar_unit(unit, today, -count) for count in (most, least))
    return [Period(earliest.first, latest.last)]


def _weekday(match: Match, today: date) -> list[Period]:
    return [calendar_runs.relative(match["name"], calendar_runs.shifted(today, 1), -1)]


class Rule(NamedTuple):
    cue: str  # the kind of word without which the pattern cannot match
    pattern: str
    read: Reader


def _alone(cue: str, pattern: str, read: Reader) -> Rule:
    return Rule(cue, rf"{_OPENS}(?:{pattern}){_CLOSES}", read)


CUES = {
    **dict.fromkeys(calendar_runs.MONTHS + _SHORT_MONTHS, "month"),
    **dict.fromkeys(calendar_runs.SEASONS, "season"),
    **dict.fromkeys(calendar_runs.WEEKDAYS + _SHORT_WEEKDAYS, "weekday"),
    **dict.fromkeys((phrase.split()[-1] for phrase in _NEAR_DAYS), "near"),
    **dict.fromkeys(_DIRECTIONS, "direction"),
    **dict.fromkeys(("ago", "back"), "ago"),
}
_WHICH = rf"(?:(?P<the>the) |this (?=past|coming))?(?P<which>{'|'.join(_DIRECTIONS)})"
_OF_SOMETHING = r"(?! of\b)"  # "the last week of May" counts from May, not from today
_DAYS = rf"(?:(?P<since>[0-3]?\d)(?:st|nd|rd|th)? ?(?:[-–/&]|to|and) ?)?{_DAY}"  # "3rd", or "3 to 5"
_MONTH_NUMBER = r"(?P<month>1[0-2]|0?[1-9])"

# Where two rules claim the same words, the earlier one has them.
RULES = (
    _alone(
        "digit",
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)(?:/|--|–|\.\.|~)"
        r"(?:(?:(?P<last_year>\d{4})-)?(?P<last_month>\d\d)-)?(?P<last>\d\d?)(?!-\d)",
        _short_range,
    ),
    _alone("digit", rf"{_YEAR}([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?:t\d[\d:.]{{1,18}}z?)?", _numeric),
    _alone(
        "digit",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>(?:19|20)?\d\d)(?!-\d)",
        _either_order,
    ),
    _alone("digit", rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])(?P<day>)(?!-)", _numeric),
    Rule(
        "digit",
        rf"(?<!\d)(?=\d{{4}} ?[年년]|\d\d? ?[月월])(?:{_YEAR} ?[年년])?"
        rf"(?: ?{_MONTH_NUMBER} ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?)?(?<=[年년月월日号일])",
        _numeric,
    ),
    _alone(
        "month",
        rf"(?:the )?{_DAYS}(?: of |\. |[ -])?{_MONTH}"
        rf"(?! \d\d?(?:st|nd|rd|th|, ?\d{{4}})){_THEN_YEAR}?",
        _named_day,
    ),
    _alone(
        "month",
        rf"{_MONTH}(?:\.? (?:the )?|-){_DAYS}{_THEN_YEAR}?",
        _named_day,
    ),
    _alone("direction", rf"{_WHICH} {COUNT} (?P<unit>{UNIT})s{_OF_SOMETHING}", _rolling),
    _alone(
        "direction",
        rf"{_WHICH} (?P<name>{UNIT}|{WEEKDAY}|{_SEASON}|{'|'.join(calendar_runs.MONTHS)})"
        rf"(?! of\b|,? \d{{4}}| (?:in|before) {_ANY_MONTH}| before (?:the )?\d)",
        _relative,
    ),
    _alone("month", rf"{_MONTH}{_THEN_YEAR}?", _named_month),
    _alone("season", rf"(?P<name>{_SEASON}){_THEN_YEAR}?(?! boot)", _season),
    _alone("digit", rf"{_YEAR}[ -]?q(?P<quarter>[1-4])", _quarter),
    _alone("digit", rf"q(?P<quarter>[1-4]){_THEN_YEAR}?", _quarter),
    _alone("digit", rf"{_YEAR}(?!-\d)", _whole_year),
    _alone("near", "|".join(_NEAR_DAYS), _near_day),
    _alone("ago", rf"{COUNT} (?P<unit>{UNIT})s? (?:ago|back)", _ago),
    _alone(
        "weekday",
        rf"(?:on |(?<=since )|(?<=before )|(?<=after ))(?!sun\b)(?P<name>{WEEKDAY})"
        rf"(?!,? (?:the )?\d\d?(?:st|nd|rd|th|[-/.]\d|\d\d| {_ANY_MONTH})|,? {_ANY_MONTH})",
        _weekday,
    ),
)
