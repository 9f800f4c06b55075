"""A query, read once: its words, identifiers, dates and vectors."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime, timedelta

from mnemeter.embedding import Encoded, Encoder
from mnemeter.embedding.quantising import quantised
from mnemeter.model.times import SECOND
from mnemeter.recall.index.keywords import Array
from mnemeter.standing import networks, wording
from mnemeter.text.dates import DateSpan, find_dates
from mnemeter.text.english import QUESTION_CUES, STOP_WORDS, is_foreign
from mnemeter.text.terms import compounds, fold, respelt, term, words

_MOST_TERMS = 256
_MOST_DATES = 8
_NOT_AN_IDENTIFIER = re.compile(r"\D+|\d|(?:19|20)\d\d|\d+(?:st|nd|rd|th|am|pm|s)")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    encoded: Encoded
    terms: dict[str, int]
    """Every word, with its index term."""
    keywords: list[int]
    """Terms that are not stop words or part of a date; failing that, all of them."""
    identifiers: dict[int, float]
    """Terms that must match exactly, with how sure we are of that."""
    dates: list[DateSpan]
    utc_offset: int
    """Of the clock, in whose calendar the dates are meant."""
    cues: dict[str, float]
    by_keywords: bool
    """Its vectors carry no meaning: they are hashed words, or the encoder does not know its language."""
    pieces: list[str]
    bag: list[int]
    """Its words, as the models in `standing` read them."""
    topic: Array | None
    """To compare with statements' topics. Only the default encoder gives one, and only in English."""


def read_question(text: str, encoded: Encoded, now: datetime, encoder: Encoder | None = None) -> Question:
    default = encoder is not None and encoder.kind == "tokens"
    dates = find_dates(text, now.date())[:_MOST_DATES]
    folded = fold(text)
    exact = list(dict.fromkeys(compounds(folded)))
    terms = {word: term(word) for word in (*exact, *words(folded), *respelt(text))}
    undated: Container[str] = terms
    if dates:
        rest = _without(text, dates)
        undated = {*words(rest), *compounds(rest), *respelt(text)}
    content = [word for word in terms if word not in STOP_WORDS]
    identifiers = {terms[word]: 1.0 for word in exact if word in undated}
    within_exact = " ".join(exact)
    for word in content:
        if len(identifiers) >= _MOST_TERMS:  # which also keeps `within_exact` short wherever it is searched
            break
        if word in undated and not _NOT_AN_IDENTIFIER.fullmatch(word) and word not in within_exact:
            identifiers[terms[word]] = 0.5 if word.isdigit() and len(word) < 4 else 1.0
    keywords = [word for word in content if word in undated] or content or terms
    foreign = default and _is_foreign(text, encoded)
    bag = networks.bag(pieces := wording.pieces(text))
    return Question(
        text=text,
        encoded=encoded,
        terms=terms,
        keywords=list(dict.fromkeys(terms[word] for word in keywords))[:_MOST_TERMS],
        identifiers=dict(list(identifiers.items())[:_MOST_TERMS]),
        dates=dates,
        utc_offset=(now.utcoffset() or timedelta()) // timedelta(seconds=1) * SECOND,
        cues={name: float(bool(pattern.search(folded))) for name, pattern in QUESTION_CUES.items()},
        by_keywords=foreign or (encoder is not None and encoder.name == "hashing"),
        pieces=pieces,
        bag=bag,
        topic=quantised(networks.topics([bag], encoded.vector[None])) if default and not foreign else None,
    )


def _without(text: str, dates: list[DateSpan]) -> str:
    for span in dates:
        text = text[: span.start] + " " * (span.end - span.start) + text[span.end :]
    return fold(text)


def _is_foreign(text: str, encoded: Encoded) -> bool:
    assert encoded.token_spans is not None
    pieces = sum(text[start:end].isalpha() for start, end in encoded.token_spans.tolist() if end <= 1000)
    return is_foreign(text[:1000], pieces)
