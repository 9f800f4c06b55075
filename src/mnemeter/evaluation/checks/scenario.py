"""What a scenario is given: a store, its clock, and ways to note what it observes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from mnemeter import Hit, Memory, MnemeterError, Record
from mnemeter.model.record import plain

if TYPE_CHECKING:
    from mnemeter.evaluation.checks.context.driver import MakeDriver

TOLERANCE = 0.0001


@dataclass(frozen=True, slots=True)
class Observation:
    scenario: str
    name: str
    expected: Any
    observed: Any
    passed: bool


class Clock:
    """Stands still until a scenario moves it."""

    def __init__(self) -> None:
        self.now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now

    def advance(self, *, days: float = 0, hours: float = 0) -> None:
        self.now += timedelta(days=days, hours=hours)


@dataclass(frozen=True, slots=True)
class Probe:
    scenario: str
    memory: Memory
    clock: Clock
    embedder: str = "hashing"
    driver: MakeDriver | None = None
    """The agent that the context suite tests; None is the gateway."""
    observations: list[Observation] = field(default_factory=list)
    sections: dict[str, Any] = field(default_factory=dict)
    """JSON values that become top-level keys of report.json."""

    def equal(self, name: str, observed: object, expected: object) -> None:
        self.note(name, expected, observed, plain(observed) == plain(expected))

    def near(self, name: str, observed: float, expected: float) -> None:
        self.note(name, expected, observed, abs(observed - expected) <= TOLERANCE)

    def above(self, name: str, observed: float, bound: float) -> None:
        self.note(name, f"above {bound:.4g}", observed, observed > bound)

    def refuses(self, name: str, call: Callable[[], object], error: type[MnemeterError]) -> None:
        try:
            call()
        except MnemeterError as raised:
            self.note(name, error.__name__, type(raised).__name__, isinstance(raised, error))
        else:
            self.note(name, error.__name__, "no error", False)

    def note(self, name: str, expected: object, observed: object, passed: bool) -> None:
        self.observations.append(Observation(self.scenario, name, plain(expected), plain(observed), passed))


Scenario = Callable[[Probe], None]


def texts(found: Iterable[Hit | Record]) -> list[str]:
    """Reports name records by their text, because ids differ between runs."""
    return [one.text for one in found]


def linked(memory: Memory, id: str, predicate: str) -> list[str]:
    """The sorted texts of the records that this one points to."""
    edges = [edge for edge in memory.relations(id) if (edge.source, edge.predicate) == (id, predicate)]
    return sorted(memory.get(edge.target).text for edge in edges)


def most_salient(memory: Memory, *, k: int = 10, least: float = 0.0) -> list[str]:
    return texts(node.record for node in memory.recall_graph("", roots=k, hops=0, min_salience=least).nodes)
