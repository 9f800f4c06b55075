"""Reading a model request: which canaries it holds, and how large its blocks are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mnemeter.text.tokens import estimate_tokens

BLOCKS = ("memory", "project", "documents")

_CANARY = re.compile(r"BENCH(?:-[A-Z]+)+")
# A tag that prose merely mentions must not swallow the text up to a real block's end.
_BLOCK = re.compile(rf"<({'|'.join(BLOCKS)})(?:\s[^>]*)?>(?:(?!<\1[\s>]).)*?</\1>", re.DOTALL)


def canaries(texts: Iterable[str]) -> list[str]:
    return sorted({found for text in texts for found in _CANARY.findall(text)})


def present(request: Sequence[str]) -> list[str]:
    """A history canary counts only outside the blocks, since memory may rightly recall its turn."""
    remembered = [one for one in canaries(request) if not one.endswith("-HISTORY")]
    return sorted({*remembered, *canaries(_BLOCK.sub(" ", text) for text in request)})


def block_tokens(request: Sequence[str]) -> dict[str, int]:
    blocks = [block for text in request for block in _BLOCK.finditer(text)]
    return {name: sum(estimate_tokens(block[0]) for block in blocks if block[1] == name) for name in BLOCKS}
