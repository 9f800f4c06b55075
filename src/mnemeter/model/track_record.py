"""Outcomes, the track record they add up to, and what the learning verbs return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple, get_args

from mnemeter.model.record import Record, Result
from mnemeter.model.times import from_micros, to_micros

Outcome = Literal["success", "failure", "partial"]
OUTCOMES: Final[tuple[str, ...]] = get_args(Outcome)
PROCEDURES: Final = ("competence", "plan_graph")
"""The types that have a track record: skills and plans."""

_FIELDS: Final = {
    "competence": ("performance", "last_used_at"),
    "plan_graph": ("metrics", "last_executed_at"),
}


@dataclass(frozen=True, slots=True)
class Consolidation(Result):
    """How many records were created, and how many further successes strengthened one."""

    facts: int = 0
    skills: int = 0
    plans: int = 0
    reinforced: int = 0


@dataclass(frozen=True, slots=True)
class Maintenance(Result):
    """What maintenance did, or on a dry run would do."""

    consolidation: Consolidation
    pruned: int
    dry_run: bool


@dataclass(frozen=True, slots=True)
class Selection(Result):
    selected: list[Record]
    """Best first."""
    scores: dict[str, float] = field(hash=False)
    confidence: float
    """The best score, or 0 when nothing applies."""
    needs_more: bool


class TrackRecord(NamedTuple):
    """A skill's `performance` or a plan's `metrics`, in one shape."""

    runs: float
    failures: float
    latency_ms: float
    last_used: int | None

    @classmethod
    def of(cls, type: str, payload: Mapping[str, Any]) -> TrackRecord:
        section, used = _FIELDS[type]
        stats = payload.get(section) or {}
        if type == "competence":
            failures = stats.get("failure_count", 0)
            runs = stats.get("success_count", 0) + failures
        else:
            runs = stats.get("execution_count", 0)
            failures = runs * stats.get("failure_rate", 0)
        last_used = to_micros(stats[used], used) if stats.get(used) else None
        return cls(runs, failures, stats.get("avg_latency_ms", 0), last_used)

    def counting(self, added: Sequence[str], removed: Sequence[str] = (), *, at: int | None) -> TrackRecord:
        """With these outcomes counted and those no longer. A partial result is no success."""
        runs = max(0, self.runs + len(added) - len(removed))
        failures = min(runs, max(0, self.failures + _failed(added) - _failed(removed)))
        used = max((time for time in (self.last_used, at) if time is not None), default=None)
        return self._replace(runs=runs, failures=failures, last_used=used)

    def written_into(self, type: str, payload: Mapping[str, Any]) -> dict[str, Any]:
        section, used = _FIELDS[type]
        stats = dict(payload.get(section) or {})
        successes, runs = self.runs - self.failures, self.runs or 1
        if type == "competence":
            stats |= {"success_count": round(successes), "failure_count": round(self.failures)}
            stats["success_rate"] = successes / runs
        else:
            stats |= {"execution_count": round(self.runs), "failure_rate": self.failures / runs}
        if self.latency_ms:
            stats["avg_latency_ms"] = self.latency_ms
        if self.last_used is not None:
            stats[used] = from_micros(self.last_used).isoformat()
        return {**payload, section: stats}


def _failed(outcomes: Sequence[str]) -> int:
    return sum(outcome in ("failure", "partial") for outcome in outcomes)
