"""What the harness asks of a memory system."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mnemeter.evaluation.data import Item


class System(Protocol):
    """Made anew for each haystack.

    Optional hooks: `search_query(query: Query, k)` is called instead of `search`, and `close()` at the end.
    """

    def add(self, items: Sequence[Item], /) -> None: ...

    def search(self, query: str, k: int, /) -> Sequence[str]:
        """Item ids, best first."""


@dataclass(frozen=True, slots=True)
class SystemSpec:
    name: str
    make: Callable[[], System]
    config: Mapping[str, str] = field(default_factory=dict)
    """Shown in the report, so that the run can be repeated."""
    baseline: bool = False
    uncut: bool = False
    """Scored on all that it returns, whatever k is."""
