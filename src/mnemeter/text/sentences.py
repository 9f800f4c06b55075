"""Cutting a message into sentences, and noting how each is laid out."""

import re
from collections.abc import Iterator
from enum import IntFlag, auto
from typing import NamedTuple


class Layout(IntFlag):
    """What the page shows of a sentence, apart from its words. Fitted weights depend on the order."""

    FIRST = auto()
    LAST = auto()
    OPENS_LINE = auto()
    OPENS_PARAGRAPH = auto()
    AFTER_COLON = auto()
    """An earlier sentence ended in a colon, as one that introduces a paste does."""
    LISTED = auto()
    QUOTED = auto()
    """It starts inside quotation marks."""
    SET_APART = auto()
    """In a code fence or a block quotation."""


ALONE = Layout.FIRST | Layout.OPENS_LINE | Layout.LAST
"""The layout of a text's only sentence."""


class Sentence(NamedTuple):
    start: int
    end: int
    layout: int


_LINE = re.compile(r"[^\n]+")
_FENCE = re.compile(r'```|~~~|"""')
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
_END = re.compile(r"""(?<![.!?…])[.!?…]++["”’')\]]*+(?=\s|$)|[。！？]|:(?=\s+["“]|\s*$)""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:mrs?|ms|dr|prof|st|mt|vs|approx|incl|jr|sr|e\.g|i\.e|[ap]\.m|u\.[sk])|(?<!\S)(?-i:[A-Z]))\.$",
    re.I,
)
_LETTER = re.compile(r"[^\W_]")
_QUOTE_MARK = re.compile(r'[“”«»]|(?<!\d)"|"(?=\S)')  # but not inches


def sentences(text: str) -> list[Sentence]:
    found: list[Sentence] = []
    fenced = quoted = after_colon = False
    previous_end = 0
    for line in _LINE.finditer(text):
        fences = len(_FENCE.findall(line[0]))
        opens_fence = fences % 2 == 1 and not fenced
        prose = _FENCE.split(line[0])[0] if opens_fence else line[0]
        apart = fenced or prose.lstrip().startswith(">")
        fenced ^= fences % 2 == 1
        bullet = _BULLET.match(prose)
        layout = Layout.OPENS_LINE | (Layout.LISTED if bullet else 0)
        if text.count("\n", previous_end, line.start()) > 1:
            layout |= Layout.OPENS_PARAGRAPH
        for start, end in _spans(prose, bullet.end() if bullet else 0):
            words = prose[start:end]
            marks = 0 if apart else len(_QUOTE_MARK.findall(words))
            wholly_quoted = words[0] in '"“«' and (marks == 1 or words.rstrip(".")[-1:] in '"”»')
            layout |= Layout.QUOTED if quoted or wholly_quoted else 0
            layout |= (Layout.SET_APART if apart else 0) | (Layout.AFTER_COLON if after_colon else 0)
            found.append(Sentence(line.start() + start, line.start() + end, int(layout)))
            quoted ^= marks % 2 == 1
            after_colon |= words.endswith(":")
            layout, previous_end = Layout(0), line.start() + end
    if found:
        found[0] = found[0]._replace(layout=found[0].layout | Layout.FIRST.value)
        found[-1] = found[-1]._replace(layout=found[-1].layout | Layout.LAST.value)
    return found


def _spans(line: str, start: int) -> Iterator[tuple[int, int]]:
    ends = [
        m.end() for m in _END.finditer(line, start) if not _ABBREVIATION.search(line, m.end() - 8, m.end())
    ]
    for end in (*ends, len(line)):
        piece = line[start:end]
        if _LETTER.search(piece):
            yield end - len(piece.lstrip()), start + len(piece.rstrip())
        start = end
