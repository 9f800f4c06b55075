"""A snapshot of what a view sees, from sums in SQL and three numeric columns."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mnemeter.engine import Engine
from mnemeter.forget.salience import REINFORCE
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.results import Accessed, Metrics
from mnemeter.model.scope import View
from mnemeter.model.times import DAY, from_micros
from mnemeter.store import causes, records, trail
from mnemeter.store.buckets import find_bucket
from mnemeter.store.database import Clause, Session, all_of
from mnemeter.store.segments import HALF_LIFE

_BANDS = ("0.0-0.2", "0.2-0.4", "0.4-0.6", "0.6-0.8", "0.8-1.0")
_BAND_STARTS = (0.2, 0.4, 0.6, 0.8)
_REVISIONS = ("revise", "fork", "merge", "contest")
# Every record counts one creation, stored or not, and marks are not part of a trail.
_UNCOUNTED = ("create", *trail.MARKS)
_AUTOMATIC = "consolidation: %"
"""The reason on a reinforcement that is nobody's feedback."""
_MOST_ACCESSED = 10
_PREVIEW_CHARACTERS = 200
_CHARACTERS_PER_TOKEN = 4
_MOST_HALVINGS = 1000  # any more would round to 0, and a faded record would count as retired
_AUDITED = "audit JOIN records USING (bucket, seq)"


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
    """Anchored salience, floor and half-lives since the anchor, of each record not retired."""
    success_rates: list[float] = field(default_factory=list)
    executions: list[float] = field(default_factory=list)
    accessed: list[Accessed] = field(default_factory=list)

    def add_records(self, session: Session, seen: Clause) -> None:
        # The range makes SQLite read in order of writing; by id, it would jump about the file.
        where, values = all_of([seen, ("seq >= 0", [])])
        # A column for each type, because GROUP BY would sort every record.
        by_type = ", ".join(f"count(CASE WHEN type = '{name}' THEN 1 END)" for name in MEMORY_TYPES)
        ((confidence, pinned, recent, characters, *counts),) = session.rows(
            "SELECT sum(confidence), sum(pinned), count(CASE WHEN created_at > ? THEN 1 END), "
            f"sum(length(text)), {by_type} FROM records WHERE {where}",
            [self.now - DAY, *values],
        )
        self.types += Counter(dict(zip(MEMORY_TYPES, counts, strict=True)))
        self.confidence += confidence or 0
        self.pinned += int(pinned or 0)
        self.recent += recent
        self.characters += int(characters or 0)
        self.curves += session.rows(
            "SELECT salience, salience_floor, CASE WHEN pinned = 1 THEN 0 "
            f"ELSE CAST(? - anchored_at AS DOUBLE PRECISION) / {HALF_LIFE} END "
            f"FROM records WHERE {where} AND (retired_at IS NULL OR retired_at > ?)",
            [self.now, *values, self.now],
        )
        if self.types["competence"]:
            self.success_rates += _figures(session, seen, "competence", "performance", "success_rate")
        if self.types["plan_graph"]:
            self.executions += _figures(session, seen, "plan_graph", "metrics", "execution_count")

    def add_audit(self, session: Session, bucket_id: int, seen: Clause) -> None:
        where, values = seen
        sql = f"SELECT action, count(*) FROM {_AUDITED} WHERE {where} GROUP BY action"
        self.actions.update(
            {action: n for action, n in session.rows(sql, values) if action not in _UNCOUNTED}
        )
        # A fork that the view cannot see is not in the trail that it reads.
        visible = f"SELECT seq FROM records WHERE {where}"
        if self.actions["fork"]:
            self.actions["fork"] -= session.rows(
                "SELECT count(*) FROM edges WHERE bucket = ? AND predicate = ? "
                f"AND EXISTS ({visible} AND seq = target) AND NOT EXISTS ({visible} AND seq = source)",
                [bucket_id, causes.FORK, *values, *values],
            )[0][0]
        self.accessed += (
            Accessed(id=id, text=text, access_count=count)
            for id, text, count in session.rows(
                f"SELECT id, min(substr(text, 1, {_PREVIEW_CHARACTERS})), count(*) FROM {_AUDITED} "
                f"WHERE {where} AND action = ? AND coalesce(reason, '') NOT LIKE ? AND retired_at IS NULL "
                f"GROUP BY seq, id ORDER BY count(*) DESC, seq DESC LIMIT {_MOST_ACCESSED}",
                [*values, REINFORCE, _AUTOMATIC],
            )
        )


def collect(engine: Engine, view: View) -> Metrics:
    tally, recalls = _Tally(engine.now()), 0
    with engine.database.read() as session:
        for name, views in view.by_bucket().items():
            if bucket := find_bucket(session, name):
                seen = all_of([("bucket = ?", [bucket.id]), records.visible_to(views), records.MEMORIES])
                tally.add_records(session, seen)
                tally.add_audit(session, bucket.id, seen)
                if name == view.bucket:
                    recalls = engine.recalls.total(session, bucket, view)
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
        retrieval_usefulness=_ratio(tally.actions[REINFORCE], entries),
        competence_success_rate=_ratio(sum(tally.success_rates), len(tally.success_rates)),
        plan_reuse_frequency=_ratio(sum(tally.executions), len(tally.executions)),
        revision_rate=_ratio(sum(tally.actions[action] for action in _REVISIONS), entries),
        tokens_stored=-(-tally.characters // _CHARACTERS_PER_TOKEN),
        total_recalls=recalls,
        most_accessed=tuple(sorted(tally.accessed, key=lambda one: -one.access_count)[:_MOST_ACCESSED]),
    )


def _figures(session: Session, seen: Clause, type_name: str, part: str, name: str) -> list[float]:
    """One number from each payload that has `part`. Backends share no way to read JSON in SQL."""
    where, values = seen
    sql = f"SELECT payload FROM records WHERE {where} AND type = ? AND payload IS NOT NULL"
    parts: list[Any] = [json.loads(text).get(part) for (text,) in session.rows(sql, [*values, type_name])]
    return [found.get(name) or 0 for found in parts if isinstance(found, dict)]


def _ratio(part: float, whole: int) -> float:
    return part / whole if whole else 0.0
