"""A question's dates against the time of each memory."""

from __future__ import annotations

from datetime import date

import numpy as np

from mnemeter.model.times import DAY, from_micros
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.ranking.question import Question
from mnemeter.text.days import day_number

_MOST_YEARS = 30
_DAYS_TO_TELL = 10
"""People report things some days after they happen."""


def periods(question: Question, index: BucketIndex, seen: Array) -> list[tuple[int, int]]:
    """First and last day of each date. One without a year stands for every year that has memories."""
    found = []
    for span in question.dates:
        shifts = range(1)
        if span.any_year:
            times = index.records.at[seen]
            first, last = (from_micros(int(moment)).year for moment in (times.min(), times.max()))
            start = max(first, last - _MOST_YEARS) - 1
            shifts = range(start - span.first.year, last + 2 - span.first.year)
        found += [(_shifted(span.first, years), _shifted(span.last, years)) for years in shifts]
    return found


def passages_near(index: BucketIndex, days: list[tuple[int, int]], utc_offset: int) -> Array:
    """Marks the passages written in or soon after the periods, or that speak of them."""
    written = np.zeros(index.records.size, np.bool_)
    mentioned = np.zeros(index.passages.size, np.bool_)
    at, passages = index.records.at, index.passages
    for first, last in days:
        written |= (at >= first * DAY - utc_offset) & (at < (last + 1 + _DAYS_TO_TELL) * DAY - utc_offset)
        mentioned |= (passages.first_day <= last) & (passages.last_day >= first)
    near: Array = written.take(passages.record) | mentioned
    return near


def date_signals(days: list[tuple[int, int]], at: Array, utc_offset: int) -> dict[str, Array]:
    first, last = np.array(days).T[:, :, None]
    day = (at + utc_offset) // DAY
    late, early = day - last, first - day
    return {
        "date": ((late <= 0) & (early <= 0)).any(axis=0),
        "date_soon_after": (np.exp(-late.clip(0) / _DAYS_TO_TELL) * (early <= 0)).max(axis=0),
        "date_near": np.exp(-np.maximum(late, early).clip(0) / 30).max(axis=0),
    }


def date_mentions(days: list[tuple[int, int]], first_day: Array, last_day: Array) -> Array:
    """How well the date in each passage's own words fits: 1 inside a period, less if it is vaguer."""
    first, last = np.array(days).T[:, :, None]
    overlap = (np.minimum(last, last_day) - np.maximum(first, first_day) + 1).clip(0)
    fit: Array = np.sqrt(overlap / np.maximum(last_day - first_day + 1, 1)).max(axis=0)
    return fit


def _shifted(day: date, years: int) -> int:
    year = min(max(day.year + years, 1), 9999)
    return day_number(date(year, day.month, 1)) + day.day - 1
