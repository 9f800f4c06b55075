"""Find the dates in a text, as people write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import NamedTuple

from mnemeter.text import calendar_runs
from mnemeter.text.calendar_runs import Period
from mnemeter.text.date_phrases import COUNT, CUES, RULES, UNIT, WEEKDAY, counts, leading

_OPEN_SIDE_DAYS = 60  # how far "before X" and "after X" reach
_POSITIONS = {
    **{"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1, "final": -1},
    **{"1st": 1, "2nd": 2, "3rd": 3, "4th": 4},
}
_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}

_CUE_WORDS = {word.encode(): cue for word, cue in CUES.items()}
_LETTERS_ONLY = bytes(byte if chr(byte).islower() and byte < 128 else 32 for byte in range(256))
_DIGIT = re.compile(r"\d")
_BLANK = re.compile(r"[^\S ]")
_PART = re.compile(
    rf"\b(?:the )?(?:(?P<third>{'|'.join(_THIRDS)})(?: of| in)?"
    rf"|(?P<position>{'|'.join(_POSITIONS)}) (?:{COUNT} )?(?P<name>half|{UNIT}|{WEEKDAY})s?"
    r" (?:of|in))(?: the)?[ -]$"
)
_SIDE = re.compile(
    rf"\b(?:(?:(?:the|last) |{COUNT} )?(?P<name>night|{UNIT}|{WEEKDAY})(?P<plural>s)? "
    r"(?=before|after|prior))?"
    r"(?P<side>before|prior to|after|since|as of|by|until)(?: the)? $"
)
_WEEK_OF = re.compile(r"\b(?:the )?(?P<name>week|weekend) of $")
_RANGE_OPENING = re.compile(r"\b(?:between|from) $")
_RANGE_LINK = re.compile(r",? (?:to|until|till|through|(?P<both>and)) | ?[-–] ?")
_OUT_OF_CALENDAR = (ValueError, OverflowError)  # 31 June, or a year before 1 or after 9999


@dataclass(frozen=True, slots=True)
class DateSpan:
    """The days `first` to `last`, inclusive, that `text[start:end]` names.

    With `any_year` no year was written: the days are their latest occurrence up to the end of the current
    year, and stand for the same days of every year.
    """

    first: date
    last: date
    any_year: bool
    start: int
    end: int


class _Phrase(NamedTuple):
    start: int
    end: int
    readings: list[Period]


def find_dates(text: str, today: date) -> list[DateSpan]:
    """Every date in `text`, in order. An ambiguous phrase such as 3/5/2023 gives one span a reading."""
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    cues = _cues(lowered)
    if not cues:
        return []
    lowered = _BLANK.sub(" ", lowered)
    parts = [_narrowed(phrase, lowered) for phrase in _plain_phrases(lowered, cues, today)]
    spans: list[DateSpan] = []
    for phrase in _join_ranges(parts, lowered):
        start, end, readings = _beside(phrase, lowered, today)
        spans.extend(DateSpan(*reading, start, end) for reading in readings)
    return spans


def _cues(text: str) -> set[str]:
    """The kinds of date word present. Most texts have none and so never meet a pattern."""
    words = text.encode("ascii", "replace").translate(_LETTERS_ONLY).split()
    cues = {_CUE_WORDS[word] for word in _CUE_WORDS.keys() & words}
    return cues | {"digit"} if _DIGIT.search(text) else cues


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _plain_phrases(text: str, cues: set[str], today: date) -> list[_Phrase]:
    phrases = []
    claimed = bytearray(len(text))
    for rule in RULES:
        if rule.cue not in cues:
            continue
        for match in _compiled(rule.pattern).finditer(text):
            start, end = match.span()
            if any(claimed[start:end]):
                continue
            with suppress(*_OUT_OF_CALENDAR):
                if readings := rule.read(match, today):
                    phrases.append(_Phrase(start, end, readings))
                    claimed[start:end] = b"\1" * (end - start)
    return sorted(phrases)


def _narrowed(phrase: _Phrase, text: str) -> _Phrase:
    """Apply a leading "late", "the first week of" or "the week of"."""
    with suppress(*_OUT_OF_CALENDAR):
        if match := leading(_PART, text, phrase.start):
            return _Phrase(match.start(), phrase.end, [_part(match, period) for period in phrase.readings])
        if match := leading(_WEEK_OF, text, phrase.start):
            weeks = [_week_of(match["name"], period) for period in phrase.readings]
            return _Phrase(match.start(), phrase.end, weeks)
    return phrase


def _part(match: re.Match[str], period: Period) -> Period:
    if period.first == period.last:
        return period
    if match["third"]:
        return calendar_runs.third(period, _THIRDS[match["third"]])
    count = max(1, *counts(match["count"] or "1"))
    return calendar_runs.nth(period, match["name"], _POSITIONS[match["position"]], count)


def _week_of(name: str, period: Period) -> Period:
    if period.first != period.last:
        return period
    return calendar_runs.calendar_unit(name, period.first, 0)._replace(any_year=period.any_year)


def _join_ranges(phrases: list[_Phrase], text: str) -> list[_Phrase]:
    joined: list[_Phrase] = []
    for phrase in phrases:
        whole = None
        if joined:
            with suppress(*_OUT_OF_CALENDAR):
                whole = _range(joined[-1], phrase, text)
        if whole:
            joined[-1] = whole
        else:
            joined.append(phrase)
    return joined


def _range(left: _Phrase, right: _Phrase, text: str) -> _Phrase | None:
    link = _RANGE_LINK.fullmatch(text, left.end, right.start)
    if not link:
        return None
    opening = leading(_RANGE_OPENING, text, left.start)
    if link["both"] and not (opening and opening[0] == "between "):
        return None
    spans = {_from_to(one, other) for one in left.readings for other in right.readings}
    forward = sorted(span for span in spans if span.first <= span.last)
    if not forward or len(forward) > 4:  # a chain of ambiguous dates is no range
        return None
    return _Phrase(opening.start() if opening else left.start, right.end, forward)


def _from_to(one: Period, other: Period) -> Period:
    """An end written without a year takes it from the other end."""
    any_year = one.any_year and other.any_year
    if one.any_year:
        one = calendar_runs.in_year(one, other.last.year)
        if one.first > other.last:
            one = calendar_runs.in_year(one, other.last.year - 1)
    elif other.any_year:
        other = calendar_runs.in_year(other, one.first.year)
        if one.first > other.last:
            other = calendar_runs.in_year(other, one.first.year + 1)
    return Period(one.first, other.last, any_year)


def _beside(phrase: _Phrase, text: str, today: date) -> _Phrase:
    """Apply a leading "before", "since" or "the Friday after"."""
    if match := leading(_SIDE, text, phrase.start):
        with suppress(*_OUT_OF_CALENDAR):
            sides = [_side(match, period, today) for period in phrase.readings]
            return _Phrase(match.start(), phrase.end, sides)
    return phrase


def _side(match: re.Match[str], period: Period, today: date) -> Period:
    side = match["side"]
    if side == "since":
        if period.any_year and period.first > today:
            period = calendar_runs.in_year(period, period.first.year - 1)
        return Period(period.first, today if period.first <= today else period.last)
    direction, edge = (1, period.last) if side == "after" else (-1, period.first)
    far = calendar_runs.shifted(edge, direction * _OPEN_SIDE_DAYS)
    if side in ("as of", "by", "until"):
        return period._replace(first=far)
    name = "day" if match["name"] == "night" else match["name"]
    if name and name not in ("week", "fortnight", "month", "quarter", "year", "day"):
        return _named_beside(name, edge, direction)._replace(any_year=period.any_year)
    near = calendar_runs.shifted(edge, direction)
    if name and (match["count"] or not match["plural"]):
        least, most = counts(match["count"] or "1")
        size = calendar_runs.UNIT_DAYS[name]
        slack = size // 2 if match["count"] else 0  # "a week before" is a rounded distance
        near = calendar_runs.shifted(edge, direction * (least * size - slack)) if match["count"] else near
        far = calendar_runs.shifted(edge, direction * (most * size + slack))
    return Period(min(near, far), max(near, far), period.any_year)


def _named_beside(name: str, edge: date, direction: int) -> Period:
    """The nearest weekday or whole weekend on one side of `edge`."""
    if name != "weekend":
        return calendar_runs.relative(name, edge, direction)
    if direction > 0:
        return calendar_runs.days(calendar_runs.relative("saturday", edge, 1).first, 2)
    return calendar_runs.days(calendar_runs.shifted(calendar_runs.relative("sunday", edge, -1).first, -1), 2)
