"""Cutting a long text into passages that an encoder reads whole."""

import re

_PASSAGE_BYTES = 700
# Best place to cut first: paragraph, line, sentence, clause, word.
_BREAKS = [re.compile(mark) for mark in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"[,;]\s|[，、；]", r"\s")]
_UNBROKEN_OVERLAP = 16


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Start and end of each passage. Together they cover every word."""
    spans = []
    start = 0
    while True:
        # Bytes track an encoder's tokens across scripts better than characters do.
        window = text[start : start + _PASSAGE_BYTES].encode()[:_PASSAGE_BYTES].decode(errors="ignore")
        last = start + len(window) >= len(text)
        cut = None if last else _last_break(window)
        end = start + (cut or len(window))
        if not text[start:end].isspace():
            spans.append((start, end))
        if last:
            return spans
        start = end if cut else end - _UNBROKEN_OVERLAP


def _last_break(window: str) -> int | None:
    for mark in _BREAKS:
        ends = [match.end() for match in mark.finditer(window, len(window) // 2)]
        if ends:
            return ends[-1]
    return None
