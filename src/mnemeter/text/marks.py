"""Keeps Unicode normalisation linear: it sorts each run of combining marks in quadratic time."""

import re

# Marks are not \w, except two half-width kana signs that decompose to marks.
_RUN = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")


def break_mark_runs(text: str) -> str:
    """Put a word joiner after every 30 marks or symbols in a row. No language stacks that many."""
    return text if text.isascii() else _RUN.sub("\\g<0>\u2060", text)
