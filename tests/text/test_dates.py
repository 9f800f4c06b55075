import random
from datetime import date

import pytest

from mnemeter.text.dates import find_dates

TODAY = date(2023, 6, 14)  # a Wednesday


def read(text, today=TODAY):
    """Spans as "first..last", or one day alone; a * marks one that matches any year."""
    return " ".join(
        f"{span.first}{'' if span.first == span.last else f'..{span.last}'}{'*' * span.any_year}"
        for span in find_dates(text, today)
    )


@pytest.mark.parametrize(
    "phrase",
    [
        *("2023-05-03", "2023/5/3", "2023-05-03T10:15:00Z", "3 May 2023", "May 3rd, 2023", "3 May,2023"),
        *("MAY 3 2023", "the 3rd of May, 2023", "03-May-2023", "3.5.2023", "3. May 2023", "3May 2023"),
        *("2023年5月3日", "2023년 5월 3일", "3\u00a0May\n2023", "May-03-2023", "2023.05.03"),
    ],
)
def test_one_day_however_it_is_spelled(phrase):
    text = f"İ asked: what happened on {phrase}?"
    (span,) = find_dates(text, TODAY)
    assert (span.first, span.last, span.any_year) == (date(2023, 5, 3), date(2023, 5, 3), False)
    assert text[span.start : span.end] == phrase


READINGS = {
    "2023-07-25/26": "2023-07-25..2023-07-26",
    "2023-07-25/08-02": "2023-07-25..2023-08-02",
    "2023-07-25/2023-07-28": "2023-07-25..2023-07-28",
    "2023-07-25..27": "2023-07-25..2023-07-27",
    "25/26 July 2023": "2023-07-25..2023-07-26",
    "2023-05": "2023-05-01..2023-05-31",
    "Mar 2024": "2024-03-01..2024-03-31",
    "Sept. 2021": "2021-09-01..2021-09-30",
    "in 2022": "2022-01-01..2022-12-31",
    "the 3rd of May": "2023-05-03*",
    "in March": "2023-03-01..2023-03-31*",
    "in december": "2023-12-01..2023-12-31*",
    "the month of June": "2023-06-01..2023-06-30*",
    "in May or June": "2023-05-01..2023-05-31* 2023-06-01..2023-06-30*",
    "29 February": "2020-02-29*",
    "我在5月3日去了": "2023-05-03*",
    "2022年": "2022-01-01..2022-12-31",
    "3/5/2023": "2023-03-05 2023-05-03",
    "5/5/23": "2023-05-05",
    "25/5/2023": "2023-05-25",
    "on Friday, 5 May 2023": "2023-05-05",
    "on Friday 5 May": "2023-05-05*",
    "today and this morning": "2023-06-14 2023-06-14",
    "yesterday's call, last night": "2023-06-13 2023-06-13",
    "tomorrow": "2023-06-15",
    "the day before yesterday": "2023-06-12",
    "last week": "2023-06-05..2023-06-11",
    "last week in Paris": "2023-06-05..2023-06-11",
    "the past week": "2023-06-07..2023-06-14",
    "this past weekend": "2023-06-10..2023-06-11",
    "this weekend": "2023-06-17..2023-06-18",
    "next month": "2023-07-01..2023-07-31",
    "last year": "2022-01-01..2022-12-31",
    "May last year": "2022-05-01..2022-05-31",
    "on 3 May of last year": "2022-05-03",
    "last quarter": "2023-01-01..2023-03-31",
    "last summer": "2022-06-01..2022-08-31",
    "last winter": "2022-12-01..2023-02-28",
    "this summer": "2023-06-01..2023-08-31",
    "last August": "2022-08-01..2022-08-31",
    "last Fri": "2023-06-09",
    "last Wednesday": "2023-06-07",
    "next Monday": "2023-06-19",
    "on Friday": "2023-06-09",
    "two weeks ago": "2023-05-28..2023-06-03",
    "a few days ago": "2023-06-09..2023-06-12",
    "a couple of months ago": "2023-03-01..2023-04-30",
    "3 years ago": "2020-01-01..2020-12-31",
    "the last 3 days": "2023-06-11..2023-06-14",
    "early May": "2023-05-01..2023-05-10*",
    "mid-May 2023": "2023-05-11..2023-05-20",
    "at the end of May": "2023-05-21..2023-05-31*",
    "the beginning of 2022": "2022-01-01..2022-05-01",
    "the first week of May 2023": "2023-05-01..2023-05-07",
    "the last week of May 2023": "2023-05-25..2023-05-31",
    "the last two weeks of May 2023": "2023-05-18..2023-05-31",
    "the first weekend of May 2023": "2023-05-06..2023-05-07",
    "last weekend in May 2023": "2023-05-27..2023-05-28",
    "the second Friday of May 2023": "2023-05-12",
    "the week of 3 May 2023": "2023-05-01..2023-05-07",
    "in the summer": "2023-06-01..2023-08-31*",
    "fall of 2021": "2021-09-01..2021-11-30",
    "winter 2021": "2020-12-01..2021-02-28 2021-12-01..2022-02-28",
    "Q2 2024": "2024-04-01..2024-06-30",
    "2024-Q2": "2024-04-01..2024-06-30",
    "between August 11 and August 15 2021": "2021-08-11..2021-08-15",
    "between 11 and 15 August 2021": "2021-08-11..2021-08-15",
    "May 3-5, 2021": "2021-05-03..2021-05-05",
    "from November to February 2022": "2021-11-01..2022-02-28",
    "from April to June": "2023-04-01..2023-06-30*",
    "between 2019 and 2021": "2019-01-01..2021-12-31",
    "on 3 May and 9 May": "2023-05-03* 2023-05-09*",
    "the week before 3 May 2023": "2023-04-26..2023-05-02",
    "two days after 3 May 2023": "2023-05-05",
    "the Friday before 3 May 2023": "2023-04-28",
    "last weekend before 3 May 2023": "2023-04-29..2023-04-30",
    "the day after 3 May 2023": "2023-05-04",
    "before 3 May 2023": "2023-03-04..2023-05-02",
    "after March 2023": "2023-04-01..2023-05-30",
    "as of 3 May 2023": "2023-03-04..2023-05-03",
    "by the end of May 2023": "2023-03-22..2023-05-31",
    "since 2021": "2021-01-01..2023-06-14",
    "since October": "2022-10-01..2023-06-14",
}


@pytest.mark.parametrize(("text", "expected"), READINGS.items())
def test_reading(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "May I ask?", "this may help", "step 3 may fail", "option 2 may be best", "we march on"),
        *("they began to march", "in the march", "What did April tell June?", "a gift from May"),
        *("in August's house", "I talked to Jan", "version 3.5.2023", "v1.2.2023", "Python 3.11.12"),
        *("localhost:2023", "port 2022", "PROJ-2023", "PROJ-2023-05", "#2023", "2023", "in 2000 ms"),
        *("a total of 2048", "a budget of 2000", "by 2000 users", "10.1.20.23", "it costs $2023"),
        *("leaves fall", "in Spring Boot", "I sat on sun loungers", "my last day", "31 June", "2023-13-45"),
        *("the second half", "Q2 is hard", "31 June 2023x"),
    ],
)
def test_not_a_date(text):
    assert read(text) == ""


def test_relative_words_follow_the_day_given():
    assert read("yesterday, last month", date(2022, 1, 1)) == "2021-12-31 2021-12-01..2021-12-31"


def test_the_span_covers_the_whole_phrase():
    text = "Where was I the week before May 3rd, 2023, roughly?"
    (span,) = find_dates(text, TODAY)
    assert text[span.start : span.end] == "the week before May 3rd, 2023"


def test_any_mixture_of_date_words_gives_sound_spans():
    words = [*" ".join(READINGS).split(), "0", "999", "0000年", "99月", "-", "٣", "İ", "\0", "\ud800"]
    chance = random.Random(3)
    found = 0
    for _ in range(4000):
        text = " ".join(chance.choices([*words, *READINGS], k=chance.randint(1, 6)))
        for span in find_dates(text, chance.choice([TODAY, date.min, date.max, date(2024, 2, 29)])):
            assert span.first <= span.last, text
            assert 0 <= span.start < span.end <= len(text), text
            found += 1
    assert found > 1000


@pytest.mark.parametrize("piece", ["1", "1/", " ", "may ", "last ", "the 3rd of "])
def test_long_repetition_still_yields_the_date_after_it(piece):
    assert read(piece * 20_000 + "; 2023-05-03").endswith("2023-05-03")
