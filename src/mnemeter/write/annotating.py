"""Changing a record's tags and metadata in place."""

from __future__ import annotations

from mnemeter.engine import Engine
from mnemeter.engine.lookup import changeable
from mnemeter.model import checks
from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import DOCUMENT, Record
from mnemeter.model.scope import View
from mnemeter.store import records
from mnemeter.write.masking import masked
from mnemeter.write.revision import Change


def annotate(
    engine: Engine,
    view: View,
    id: object,
    change: Change,
    *,
    tags: object,
    add_tags: object,
    remove_tags: object,
    metadata: object,
) -> Record:
    whole, added = masked(engine, [checks.tags(tags), checks.tags(add_tags)])
    patch = masked(engine, checks.metadata(metadata))
    removed = checks.tags(remove_tags)
    if both := {*whole, *added}.intersection(removed):
        raise InvalidInput(f"The tag {min(both)!r} is both added and removed; choose one.")
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        if row.type == DOCUMENT:
            raise InvalidInput(f"{row.id} is a document, which takes no tags or metadata; annotate a memory.")
        if row.retired_at is not None:
            raise Conflict(f"{row.id} is {row.status}; annotate a current memory (see its history).")
        kept = [tag for tag in (row.tags if tags is None else whole) if tag not in removed]
        merged = {
            name: value
            for name, value in (row.metadata | patch).items()
            if value is not None or name not in patch
        }
        wanted = {
            "tags": checks.tags(dict.fromkeys([*kept, *added]).keys()),
            "metadata": checks.metadata(merged),
        }
        # By their spelling, since True == 1.
        if changes := {name: new for name, new in wanted.items() if repr(getattr(row, name)) != repr(new)}:
            change = change.stamped(engine)
            records.update(session, bucket, row, change.now, **changes)
            change.log(session, bucket, row, "annotate")
    return row.to_record(bucket.name, engine.now())
