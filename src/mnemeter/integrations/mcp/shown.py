"""Which query last returned each memory, so that feedback on a hit can label that query."""

from collections import deque
from collections.abc import Sequence

from mnemeter.api.hosting import location_of, view_of
from mnemeter.api.memory import Memory

_recent: deque[tuple[object, str, frozenset[str]]] = deque(maxlen=1000)


def note(memory: Memory, query: str, ids: Sequence[str]) -> None:
    _recent.append((_asker(memory), query, frozenset(ids)))


def query_for(memory: Memory, id: str) -> str | None:
    """Another process may have served the recall; then only the recall log knows."""
    asker = _asker(memory)
    here = (query for who, query, ids in reversed(list(_recent)) if id in ids and who == asker)
    return next(here, None) or next((one.query for one in memory.recall_log() if id in one.ids), None)


def _asker(memory: Memory) -> object:
    return location_of(memory), view_of(memory)
