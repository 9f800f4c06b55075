"""The score below which a hit is taken to be unrelated, where no person chooses one."""

from mnemeter.api.hosting import is_by_words
from mnemeter.api.memory import Memory

_FEW_RECORDS = 100
_BY_WORDS = 0.06
_AMONG_FEW, _UNASKED_AMONG_FEW, _AMONG_MANY = 0.1, 0.15, 0.2


def score_floor(memory: Memory, *, asked: bool) -> float:
    """The more records there are, the better the best chance match. What nobody asked for must be surer."""
    if is_by_words(memory):  # a shared word is all that lifts a score past this
        return _BY_WORDS
    if memory.list(limit=_FEW_RECORDS).cursor:
        return _AMONG_MANY
    return _AMONG_FEW if asked else _UNASKED_AMONG_FEW
