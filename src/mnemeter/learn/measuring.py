"""A snapshot of what a view sees, from sums in SQL and three numeric columns."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.results import Accessed, Metrics
from mnemeter.model.scope import View
from mnemeter.model.times import DAY, from_micros
from mnemeter.store import trail
from mnemeter.store.buckets import find_bucket, list_buckets
from mnemeter.store.totals import Totals

_BANDS = ("0.0-0.2", "0.2-0.4", "0.4-0.6", "0.6-0.8", "0.8-1.0")
_BAND_STARTS = (0.2, 0.4, 0.6, 0.8)
_REVISIONS = ("revise", "fork", "merge", "contest")
# Every record counts one creation, stored or not, and marks are not part of a trail.
_UNCOUNTED = ("create", *trail.MARKS)
_MOST_ACCESSED = 10
_PREVIEW_CHARACTERS = 200
_CHARACTERS_PER_TOKEN = 4
_MOST_HALVINGS = 1000  # any more would round to 0, and a faded record would count as retired


@dataclass(slots=True)
class _Tally:
    """Sums over the buckets that a view reads."""

    now: int
    types: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    confidence: float = 0.0
    pinned: int = 0
    recent: int = 0
    characters: int = 0
    curves: list[tuple[float, float, float]] = field(default_factory=list)
    success_rates: list[float] = field(default_factory=list)
    executions: list[float] = field(default_factory=list)
    accessed: list[Accessed] = field(default_factory=list)

    def add(self, totals: Totals) -> None:
        confidence, pinned, recent, characters, types = totals.sums(self.now - DAY)
        self.types += Counter(types)
        self.confidence += confidence
        self.pinned += pinned
        self.recent += recent
        self.characters += characters
        self.curves += totals.curves(self.now)
        if types["competence"]:
            self.success_rates += totals.figures("competence", "performance", "success_rate")
        if types["plan_graph"]:
            self.executions += totals.figures("plan_graph", "metrics", "execution_count")
        self.actions.update({action: n for action, n in totals.actions().items() if action not in _UNCOUNTED})
        most = totals.most_reinforced(_MOST_ACCESSED, _PREVIEW_CHARACTERS)
        self.accessed += (Accessed(id=id, text=text, access_count=count) for id, text, count in most)


def collect(engine: Engine, view: View, *, all_users: object = False) -> Metrics:
    tally, recalls = _Tally(engine.now()), 0
    everyone, read = checks.flag(all_users, "all_users"), view.by_bucket()
    with engine.database.read() as session:
        listed = list_buckets(session, tenant=view.tenant, user=view.user or None) if everyone else []
        own = {bucket.name: bucket for bucket in listed if view.agent in ("", bucket.agent)}
        for name in own:
            read[name] = read.get(name, []) + view.for_any_user()
        for name, views in read.items():
            if bucket := own.get(name) or find_bucket(session, name):
                tally.add(Totals(session, bucket, views))
                if name == view.bucket or name in own:
                    recalls += engine.recalls.total(session, bucket, view)
    return _snapshot(tally, recalls)


def _snapshot(tally: _Tally, recalls: int) -> Metrics:
    total = tally.types.total()
    entries = total + tally.actions.total()
    anchored, floors, halvings = np.array(tally.curves, np.float64).reshape(-1, 3).T
    salience = np.maximum(floors, anchored * np.exp2(-halvings.clip(0, _MOST_HALVINGS)))
    bands = np.bincount(np.searchsorted(_BAND_STARTS, salience, "right"), minlength=len(_BANDS))
    bands[0] += total - len(salience)
    return Metrics(
        collected_at=from_micros(tally.now),
        total_records=total,
        records_by_type=dict(sorted(tally.types.items())),
        avg_salience=_ratio(float(salience.sum()), total),
        avg_confidence=_ratio(tally.confidence, total),
        salience_distribution=dict(zip(_BANDS, bands.tolist(), strict=True)),
        active_records=int(np.count_nonzero(salience)),
        pinned_records=tally.pinned,
        total_audit_entries=entries,
        memory_growth_rate=_ratio(tally.recent, total),
        retrieval_usefulness=_ratio(tally.actions[trail.REINFORCE], entries),
        competence_success_rate=_ratio(sum(tally.success_rates), len(tally.success_rates)),
        plan_reuse_frequency=_ratio(sum(tally.executions), len(tally.executions)),
        revision_rate=_ratio(sum(tally.actions[action] for action in _REVISIONS), entries),
        tokens_stored=-(-tally.characters // _CHARACTERS_PER_TOKEN),
        total_recalls=recalls,
        most_accessed=tuple(sorted(tally.accessed, key=lambda one: -one.access_count)[:_MOST_ACCESSED]),
    )


def _ratio(part: float, whole: int) -> float:
    return part / whole if whole else 0.0
