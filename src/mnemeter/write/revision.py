"""Supersede, fork, merge, contest and retract.

One state machine serves every type but episodes: a record is `active` or `contested` until it
becomes `superseded`, `merged` or `retracted`, and those are final. The functions that take a
session are the steps themselves, for callers that batch several in one transaction.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mnemeter.engine import Engine
from mnemeter.engine.lookup import changeable, owned
from mnemeter.model import checks, limits
from mnemeter.model.errors import Conflict, InvalidInput
from mnemeter.model.record import DOCUMENT, Record
from mnemeter.model.scope import SENSITIVITIES, View
from mnemeter.model.times import optional_micros
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket, lock_bucket
from mnemeter.store.causes import OUTDATED_BY
from mnemeter.store.clauses import equal
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.store.status import VERDICTS
from mnemeter.write.drafts import draft_row
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.masking import masked, masked_all
from mnemeter.write.remembering import cite


@dataclass(frozen=True, slots=True)
class Change:
    """When a revision is stored, when it happened, why and by whom."""

    now: int
    at: int | None = None
    reason: str | None = None
    actor: str | None = None

    @classmethod
    def parse(cls, now: int, at: object, reason: object, actor: object) -> Change:
        why = None if reason is None else checks.string(reason, "reason", limits.QUERY_BYTES)
        return cls(now, optional_micros(at, "at"), why or None, checks.optional_label(actor, "actor"))

    def stamped(self, engine: Engine) -> Change:
        """As it is stored: at the engine's time, and with no credential in its reason."""
        return replace(self, now=engine.now(), reason=masked(engine, self.reason))

    def log(self, session: Session, bucket: Bucket, row: Row, action: str, cause: Row | None = None) -> None:
        at = self.now if self.at is None else self.at
        about = cause.id if cause else None
        trail.audit(session, bucket, row.seq, action, at, reason=self.reason, actor=self.actor, cause=about)


def require_revisable(row: Row) -> None:
    if row.type == "episodic":
        raise InvalidInput(
            f"{row.id} is an episode, and what happened is never revised; erase it, or remember a correction."
        )
    if row.type == DOCUMENT:
        raise InvalidInput(f"{row.id} is a document; add it again under its name to replace it, or erase it.")
    if row.retired_at is not None:
        raise Conflict(f"{row.id} is already {row.status}; history() shows whether it has a current version.")


def supersede_row(session: Session, bucket: Bucket, old: Row, new: Row, change: Change) -> None:
    """Retire `old` in favour of `new`, which is already stored."""
    _retire(session, bucket, old, "superseded", "revise", change, new)
    _link(session, bucket, new, "supersedes", old, change)


def merge_row(session: Session, bucket: Bucket, old: Row, new: Row, change: Change) -> None:
    """Fold `old` into `new`, which is already stored and takes over its evidence."""
    _retire(session, bucket, old, "merged", "merge", change, new)
    _link(session, bucket, new, "merged_from", old, change)
    cited = trail.edges_at(session, bucket, "source", [old.seq], [trail.EVIDENCE])
    trail.link(session, bucket, *(edge._replace(source=new.seq) for edge in cited))


def fork_row(session: Session, bucket: Bucket, old: Row, new: Row, change: Change) -> None:
    """Make `new`, which is already stored, a variant of `old`."""
    require_revisable(old)
    change.log(session, bucket, old, "fork", new)
    _link(session, bucket, new, "forked_from", old, change)


def contest_row(session: Session, bucket: Bucket, row: Row, by: Row | None, change: Change) -> None:
    require_revisable(row)
    if by is not None:
        if by.seq == row.seq:
            raise InvalidInput("A memory cannot contest itself; give another id as by, or none.")
        _link(session, bucket, row, "contested_by", by, change)
    if row.status != "contested":
        trail.audit(session, bucket, row.seq, trail.CONTESTED, change.now)
    records.update(session, bucket, row, change.now, status="contested")
    change.log(session, bucket, row, "revise", by)


def retract_row(session: Session, bucket: Bucket, row: Row, change: Change) -> None:
    _retire(session, bucket, row, "retracted", "delete", change)


def contest(engine: Engine, view: View, id: object, by: object, change: Change) -> Record:
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        rival = None if by is None else owned(session, view, by)
        contest_row(session, bucket, row, rival, change.stamped(engine))
    return row.to_record(bucket.name, engine.now())


def mark_outdated(
    engine: Engine, view: View, id: object, by: object, outdated: object, change: Change
) -> Record:
    action = VERDICTS[checks.flag(outdated, "outdated")]
    if by is not None and not outdated:
        raise InvalidInput("by names what replaces an outdated memory; leave it out with outdated=False.")
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        later, change = None if by is None else owned(session, view, by), change.stamped(engine)
        if later is not None:
            if later.seq == row.seq:
                raise InvalidInput("A memory cannot replace itself; give another id as by, or none.")
            _link(session, bucket, row, OUTDATED_BY, later, change)
        change.log(session, bucket, row, action, later)
    return row.to_record(bucket.name, engine.now())


def retract(engine: Engine, view: View, id: object, change: Change) -> Record:
    with engine.database.write() as session:
        bucket, row = changeable(session, view, id)
        retract_row(session, bucket, row, change.stamped(engine))
    return row.to_record(bucket.name, engine.now())


Step = Callable[[Session, Bucket, Row, Row, Change], None]


def revise(
    engine: Engine,
    view: View,
    step: Step,
    ids: object,
    text: object,
    fields: Mapping[str, Any],
    change: Change,
) -> Record:
    """Write a new record based on others, and apply `step` to each of them."""
    view.require_writable()
    names = list(dict.fromkeys(checks.label(id, "id") for id in checks.items(ids, "ids", limits.K)))
    if not names:
        raise InvalidInput("ids is empty; name the memories to merge.")
    given = {name: value for name, value in fields.items() if name != "evidence"}
    with engine.database.read() as session:
        olds = [owned(session, view, name) for name in names]
    encoder = engine.encoder()
    (draft,) = masked_all(engine, [_successor(view, step, olds, text, given, change)])
    encoded = encode_rows(encoder, [draft])
    with engine.database.write() as session:
        bucket = lock_bucket(session, view.bucket)
        change = change.stamped(engine)
        # Read again under the lock: another writer may have revised them while we encoded.
        olds = [owned(session, view, name) for name in names]
        (new,) = masked_all(engine, [_successor(view, step, olds, text, given, change)], warn=False)
        cited = cite(session, view, new, fields.get("evidence"))
        _require_free_key(session, bucket, new, olds)
        new.digest = read_settings(session).digest(new.text, new.project, new.type, new.key, new.sensitivity)
        store_rows(session, bucket, encoder, [new], encoded, change.now)
        change.log(session, bucket, new, "create")
        for source in cited:
            _link(session, bucket, new, trail.EVIDENCE, source, change)
        for old in olds:
            step(session, bucket, old, new, change)
    return new.to_record(bucket.name, change.now)


def _successor(
    view: View, step: Step, olds: Sequence[Row], text: object, given: Mapping[str, Any], change: Change
) -> Row:
    for old in olds:
        require_revisable(old)
    base = _combined(olds)
    if step is fork_row:
        if base.type == "working" and base.thread is not None:
            raise InvalidInput("A thread has one working state, so it cannot be forked; supersede it.")
        base.key = None  # a key has one value, and the original keeps it
    new = draft_row(view, change.now, text, base=base, **given)
    new.at = change.now if change.at is None else change.at
    if new.thread != base.thread and new.type == "working":
        raise InvalidInput("A working state stays in its thread; leave thread_id out of the payload.")
    if step is merge_row:
        new.provenance += [source for source in base.provenance if source not in new.provenance]
    if new.sensitivity < base.sensitivity:
        raise InvalidInput(
            f"A revision cannot lower sensitivity from {SENSITIVITIES[base.sensitivity]}; "
            "leave sensitivity out, or remember the text as a new memory."
        )
    return new


def _combined(olds: Sequence[Row]) -> Row:
    """What a successor inherits: the first record's fields, widened by the others'."""
    for name in ("type", "key"):
        if len({getattr(old, name) for old in olds} - {None}) > 1:
            raise InvalidInput(f"These memories have different {name}s; merge only those that share one.")
    if olds[0].type == "working" and len({(old.thread, old.project) for old in olds}) > 1:
        raise InvalidInput("These working states belong to different threads; supersede each in its own.")
    return replace(
        olds[0],
        provenance=[source for old in olds for source in old.provenance],
        project=max(old.project for old in olds),
        sensitivity=max(old.sensitivity for old in olds),
        pinned=max(old.pinned for old in olds),
        key=next((old.key for old in olds if old.key), None),
        tags=checks.tags(dict.fromkeys(tag for old in olds for tag in old.tags).keys()),
        metadata=checks.metadata({k: v for old in reversed(olds) for k, v in old.metadata.items()}),
    )


def _require_free_key(session: Session, bucket: Bucket, new: Row, olds: Sequence[Row]) -> None:
    if new.key is None:
        return
    slot = equal(key=new.key, project=new.project)
    if set(records.select_seqs(session, bucket, slot, records.CURRENT)) - {old.seq for old in olds}:
        raise Conflict(f"The key {new.key!r} has another value in this project; merge that one too.")


def _retire(
    session: Session,
    bucket: Bucket,
    row: Row,
    status: str,
    action: str,
    change: Change,
    cause: Row | None = None,
) -> None:
    require_revisable(row)
    records.update(session, bucket, row, change.now, status=status, retired_at=change.now)
    change.log(session, bucket, row, action, cause)


def _link(session: Session, bucket: Bucket, source: Row, predicate: str, target: Row, change: Change) -> None:
    trail.link(session, bucket, trail.EdgeRow(source.seq, predicate, target.seq, 1.0, change.now))
