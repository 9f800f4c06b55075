"""Finding a record by id, as far as a view may see it."""

from __future__ import annotations

from mnemeter.model import checks
from mnemeter.model.errors import Forbidden, InvalidInput, NotFound
from mnemeter.model.scope import View
from mnemeter.store import records
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.clauses import equal
from mnemeter.store.database import Session
from mnemeter.store.rows import Row


def readable(session: Session, view: View, id: object) -> tuple[Bucket, Row]:
    """The record, from the view's own bucket or one that it also reads."""
    checked = checks.label(id, "id")
    for name, views in view.by_bucket().items():
        if bucket := find_bucket(session, name):
            for row in records.select(session, bucket, equal(id=checked), records.visible_to(views)):
                return bucket, row
    raise NotFound(f"No memory {checked!r} in this scope; check the id, and the user, agent and project.")


def changeable(session: Session, view: View, id: object) -> tuple[Bucket, Row]:
    """The record and its locked bucket, if the view may change it."""
    view.require_writable()
    return lock_bucket(session, view.bucket), owned(session, view, id)


def owned(session: Session, view: View, id: object) -> Row:
    """The record, if it is the view's own rather than one that it also reads."""
    bucket, row = readable(session, view, id)
    if bucket.name != view.bucket or not view.sees(row.project, row.sensitivity):
        raise InvalidInput(
            f"{row.id} is shared through also=, which only reads; change it from its own scope."
        )
    if view.project_only and row.project != view.project:
        raise Forbidden(f"{row.id} is shared by every project; change it with a key not limited to projects.")
    return row
