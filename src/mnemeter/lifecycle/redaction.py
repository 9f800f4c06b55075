"""Stubs for records one level above a view.

Whether a stub appears, and where, depends only on what the stub itself shows. Otherwise a caller
could spell out hidden text with queries or filters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mnemeter.model.filters import Filters
from mnemeter.model.record import Record
from mnemeter.model.scope import BucketName, View
from mnemeter.store import records
from mnemeter.store.database import Clause
from mnemeter.store.rows import Row


def with_stubs(views: Sequence[View], filters: Filters) -> Clause:
    """What the views see, and one level more unless a filter tests something that a stub hides."""
    if filters.tags or filters.where or filters.thread is not None:
        return records.visible_to(views)
    return records.visible_to(replace(view, max_level=view.max_level + 1) for view in views)


def shown(row: Row, name: BucketName, views: Sequence[View], now: int) -> Record:
    """The record if one of the views sees it, or else its stub."""
    if any(view.sees(row.project, row.sensitivity) for view in views):
        return row.to_record(name, now)
    # Built up from what may be shown, so that a field added later is hidden by default.
    stub = Row(
        text="",
        id=row.id,
        type=row.type,
        project=row.project,
        sensitivity=row.sensitivity,
        status=row.status,
        at=row.at,
        created_at=row.created_at,
        updated_at=row.created_at,
        retired_at=row.retired_at,
        confidence=0.0,
        salience=0.0,
    )
    return replace(stub.to_record(name, now), redacted=True)
