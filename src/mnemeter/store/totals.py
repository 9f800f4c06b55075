"""Sums and counts over the memories that some views see in one bucket."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from mnemeter.model.record import MEMORY_TYPES
from mnemeter.model.scope import View
from mnemeter.store import causes, records
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session, all_of
from mnemeter.store.segments import HALF_LIFE
from mnemeter.store.trail import AUTOMATIC, REINFORCE

_AUDITED = "audit JOIN records USING (bucket, seq)"
_REINFORCED = f"action IN ('{REINFORCE}', '{AUTOMATIC}')"
_FEEDBACK = f"sum(CASE WHEN action = '{REINFORCE}' THEN 1 ELSE -1 END)"


class Totals:
    def __init__(self, session: Session, bucket: Bucket, views: Iterable[View]) -> None:
        self._rows, self._bucket = session.rows, bucket
        seen = [("bucket = ?", [bucket.id]), records.visible_to(views), records.MEMORIES]
        self._where, self._values = all_of(seen)
        # The range makes SQLite read in order of writing; by id, it would jump about the file.
        self._scan = f"FROM records WHERE {self._where} AND seq >= 0"

    def sums(self, since: int) -> tuple[float, int, int, int, dict[str, int]]:
        """Confidence, current pins, records made after `since`, characters, and records by type."""
        # A column for each type, because GROUP BY would sort every record.
        by_type = ", ".join(f"count(CASE WHEN type = '{name}' THEN 1 END)" for name in MEMORY_TYPES)
        ((confidence, pinned, recent, characters, *counts),) = self._rows(
            "SELECT sum(confidence), sum(CASE WHEN retired_at IS NULL THEN pinned END), "
            f"count(CASE WHEN created_at > ? THEN 1 END), sum(length(text)), {by_type} {self._scan}",
            [since, *self._values],
        )
        types = dict(zip(MEMORY_TYPES, counts, strict=True))
        return confidence or 0, int(pinned or 0), recent, int(characters or 0), types

    def curves(self, now: int) -> list[tuple[float, float, float]]:
        """Anchored salience, floor and half-lives since the anchor, of each record not retired."""
        return self._rows(
            "SELECT salience, salience_floor, CASE WHEN pinned = 1 THEN 0 "
            f"ELSE CAST(? - anchored_at AS DOUBLE PRECISION) / {HALF_LIFE} END "
            f"{self._scan} AND (retired_at IS NULL OR retired_at > ?)",
            [now, *self._values, now],
        )

    def figures(self, type_name: str, part: str, name: str) -> list[float]:
        """One number from each payload that has `part`. Backends share no way to read JSON in SQL."""
        sql = f"SELECT payload FROM records WHERE {self._where} AND type = ? AND payload IS NOT NULL"
        parts: list[Any] = [
            json.loads(one).get(part) for (one,) in self._rows(sql, [*self._values, type_name])
        ]
        return [found.get(name) or 0 for found in parts if isinstance(found, dict)]

    def actions(self) -> dict[str, int]:
        """Audit entries by action. A fork that the views cannot see is not in the trail that they read."""
        sql = f"SELECT action, count(*) FROM {_AUDITED} WHERE {self._where} GROUP BY action"
        counts = dict(self._rows(sql, self._values))
        if "fork" in counts:
            visible = f"SELECT seq FROM records WHERE {self._where}"
            counts["fork"] -= self._rows(
                "SELECT count(*) FROM edges WHERE bucket = ? AND predicate = ? "
                f"AND EXISTS ({visible} AND seq = target) AND NOT EXISTS ({visible} AND seq = source)",
                [self._bucket.id, causes.FORK, *self._values, *self._values],
            )[0][0]
        return counts

    def most_reinforced(self, limit: int, characters: int) -> list[tuple[str, str, int]]:
        """The current records with most feedback: id, start of the text, and count."""
        return self._rows(
            f"SELECT id, min(substr(text, 1, {characters:d})), {_FEEDBACK} FROM {_AUDITED} "
            f"WHERE {self._where} AND {_REINFORCED} AND retired_at IS NULL "
            f"GROUP BY seq, id HAVING {_FEEDBACK} > 0 ORDER BY 3 DESC, seq DESC LIMIT {limit:d}",
            self._values,
        )


def feedback(session: Session, bucket: Bucket, seq: int) -> int:
    """How many of a record's reinforcements were someone's feedback."""
    sql = f"SELECT {_FEEDBACK} FROM audit WHERE bucket = ? AND seq = ? AND {_REINFORCED}"
    return int(session.rows(sql, [bucket.id, seq])[0][0] or 0)
