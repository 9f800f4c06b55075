"""What the small models see of a sentence's words. Fitting and recall share these steps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemeter.store.segments import STATEMENT_TYPE
from mnemeter.text.english import STOP_WORDS
from mnemeter.text.terms import fold, term

(TERMS,) = STATEMENT_TYPE["terms"].shape
"""Content words kept of each statement."""

_PIECE = re.compile(r"[^\W_]+|[?:\"={}]")
_APOSTROPHES = str.maketrans({"'": "", "’": "", "“": '"', "”": '"'})
_MOST_CHARACTERS = 400
_any = np.logical_or.reduce
# A rare word learns little from its own examples, so it also stands for its family.
_FAMILIES = {
    "change": """now nowadays anymore instead longer moved moving switched switching changed change changing
        updated update updating replaced replacing swapped migrated upgraded downgraded relocated renamed
        rescheduled pushed postponed shifted raised lowered bumped increased reduced cut extended shortened
        promoted transferred traded converted correction revised onwards forward henceforth lately""",
    "ending": """cancelled canceled cancel quit left sold stopped dropped scrapped scrap scratch ended
        finished retired resigned fired redundant divorced split broke died closed removed abandoned ditched
        recovered outgrown cleared lifted gone done off over forget disregard ignore ex former""",
    "addition": "also too another second additionally plus alongside besides both added extra well top",
    "same": "still again unchanged same stays stay staying keep keeping remains renewed",
    "doubt": """if might maybe perhaps wish thinking considering tempted suppose imagine would could someday
        wondering hope hoping dream hypothetically pretend whether should""",
    "brief": "today tonight temporarily until till weekend once visiting borrowed borrowing trip morning",
    "earlier": "used ago previously originally grew kid childhood formerly before back",
    "kin": """sister brother mum mom mother dad father wife husband partner son daughter friend cousin aunt
        uncle neighbour neighbor colleague coworker boss girlfriend boyfriend roommate flatmate niece nephew
        grandma grandmother grandpa grandfather parents kids""",
    "third": "he she his her hes shes they their theyre",
    "self": "i im ive my me id ill",
    "group": "we our weve us",
    "denial": "not no never dont doesnt isnt cant cannot wont didnt arent",
    "day": "monday tuesday wednesday thursday friday saturday sunday",
    "days": "mondays tuesdays wednesdays thursdays fridays saturdays sundays",
    "month": "january february march april june july august september october november december",
}
_FAMILY = {word: f"#{name}" for name, members in _FAMILIES.items() for word in members.split()}
_NOT_CONTENT = STOP_WORDS | {
    *"im ive id ill weve dont its thats btw oh ok please actually now".split(),  # noqa: SIM905
    *'?:"={}',
}


def pieces(text: str) -> list[str]:
    return _PIECE.findall(fold(text[:_MOST_CHARACTERS]).translate(_APOSTROPHES))


def grams(found: Sequence[str]) -> set[str]:
    """Each word, each word's family, and each pair of neighbours."""
    plain = ["^", *("0" if word[0].isdigit() else word for word in found), "$"]
    general = [_FAMILY.get(word, word) for word in plain]
    return {*plain, *general, *map(" ".join, pairwise(plain)), *map(" ".join, pairwise(general))}


def tells_of_change(found: Sequence[str]) -> bool:
    return any(_FAMILY.get(word) in ("#change", "#ending") for word in found)


def content_terms(found: Sequence[str]) -> list[int]:
    """The first content words as 16-bit numbers, padded with 0. The lowest bit marks a number."""
    kept = dict.fromkeys(
        term(word) & 0xFFFC | 2 | word[0].isdigit() for word in found if word not in _NOT_CONTENT
    )
    return [*kept, *[0] * TERMS][:TERMS]


def overlap(earlier: NDArray[Any], later: NDArray[Any]) -> NDArray[np.float32]:
    """How the content words of each pair line up: a row of figures from 0 to 1."""
    terms = np.array([earlier.T, later.T])  # pairs run along the last axis, where NumPy is quick
    present = terms > 0
    equal = (terms[0, :, None] == terms[1]) & present[1]
    found = np.array([_any(equal, axis=1), _any(equal, axis=0)])
    own = present ^ found
    # A subject tends to come before what two sentences share, and a value after it.
    leading = own & ~np.logical_or.accumulate(found, axis=1)
    counted = np.array([found, present, own, leading]).view(np.uint8)
    (shared, _), size, owned, before = np.add.reduce(counted, axis=2, dtype=np.uint8)
    columns = [np.minimum(shared, 4) / 4, shared == 0, _any(equal[1:, 1:] & equal[:-1, :-1], axis=(0, 1))]
    each = [
        shared / np.maximum(size, 1),
        size / TERMS,
        owned == 0,
        found[:, 0],
        _any(found[:, :-1] > present[:, 1:], axis=1) | found[:, -1],
        np.minimum(before, 3) / 3,
        np.minimum(owned - before, 3) / 3,
        _any(own & (terms & 1 > 0), axis=1),
    ]
    return np.concatenate([columns, *each], dtype=np.float32).T
