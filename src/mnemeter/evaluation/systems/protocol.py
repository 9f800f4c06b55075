"""What the harness asks of a memory system."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from urllib.parse import quote

from mnemeter.evaluation.datasets.dataset import Dataset, Item

_LONGEST_FILE_STEM = 120


class Rewritten(NamedTuple):
    """A system's own text, and the ids of the items that it came from."""

    text: str
    sources: tuple[str, ...]


class System(Protocol):
    """Made anew for each haystack.

    Optional hooks: `search_query(query: Query, k)` is called instead of `search`, `top_score()` after each
    search, and `close()` at the end.
    """

    def add(self, items: Sequence[Item], /) -> None: ...

    def search(self, query: str, k: int, /) -> Sequence[str | Rewritten]:
        """Item ids, or text with its sources, best first."""


@dataclass(frozen=True, slots=True)
class SystemSpec:
    name: str
    make: Callable[[], System]
    config: Mapping[str, str] = field(default_factory=dict)
    """Shown in the report, so that the run can be repeated."""
    baseline: bool = False
    uncut: bool = False
    """Scored on all that it returns, whatever k is."""
    source: str | None = None
    """Changes when the system's code or settings do. Without it, an interrupted run starts again."""
    check: Callable[[Dataset], None] | None = None
    """Raises `InvalidInput` before the run if the system cannot be scored on this data."""
    timed: tuple[str, ...] = ("add", "search")
    """The calls whose speed means something. A live store, for one, is given nothing to add."""

    @property
    def file_stem(self) -> str:
        """The name as one short path component."""
        stem = quote(self.name, safe="" if os.name == "nt" else ":", errors="surrogatepass")
        if len(stem) > _LONGEST_FILE_STEM or stem.startswith("."):
            digest = hashlib.sha256(stem.encode()).hexdigest()[:12]
            return f"{digest}-{stem[-_LONGEST_FILE_STEM + 13 :]}"
        return stem
