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
    """A memory system under test, made anew for each haystack, with no arguments. Methods are synchronous.

    It may also have:

    - `search_query(query: Query, k)`, called instead of `search`.
    - `top_score()`: the score of the last search's best result, or None. Abstention is measured from it.
    - `close()`, called after each haystack, even after a failure.
    - `config`, a dict on the class. The report shows it, so keep keys out of it.
    - For drift, `feedback(query: Query, helpful, unhelpful)`, which gets two lists of item ids, and
      `tune()`, which returns whether anything changed.

    Each question is searched at the largest k, plus the number of items that it may not see. Only these
    searches of scored questions are timed. A scored question is then searched once more for `budget_recall`,
    as deep as 4,000 tokens can hold, unless the first reply was short or already filled that budget.
    """

    def add(self, items: Sequence[Item], /) -> None: ...

    def search(self, query: str, k: int, /) -> Sequence[str | Rewritten]:
        """Item ids, or text with its sources, best first. A repeated id counts once.

        Text may come as a pair, or as a dict or object with `text` and `sources`.
        """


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
