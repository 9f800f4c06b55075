"""Saving one memory."""

from __future__ import annotations

from mnemeter.engine import Engine
from mnemeter.lifecycle.indexing import encode_rows, store_rows
from mnemeter.model import checks
from mnemeter.model.errors import Conflict
from mnemeter.model.record import TYPES, Record
from mnemeter.model.scope import View, level
from mnemeter.model.times import optional_micros
from mnemeter.store import records, trail
from mnemeter.store.buckets import Bucket, lock_bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings


def remember(
    engine: Engine,
    view: View,
    text: object,
    *,
    type: object,
    key: object,
    tags: object,
    metadata: object,
    sensitivity: object,
    confidence: object,
    at: object,
    expires: object,
    pinned: object,
) -> Record:
    given_at = optional_micros(at, "at")
    row = Row(
        text=checks.text(text),
        type=checks.choice(type, "type", TYPES),
        project=view.project,
        at=engine.now() if given_at is None else given_at,
        sensitivity=level(sensitivity),
        key=checks.optional_label(key, "key"),
        tags=checks.tags(tags),
        metadata=checks.metadata(metadata),
        confidence=checks.number(confidence, "confidence", 0, 1),
        expires=optional_micros(expires, "expires"),
        pinned=int(checks.flag(pinned, "pinned")),
    )
    view.require_writable(row.sensitivity)
    encoder = engine.encoder()
    encoded = encode_rows(encoder, [row])
    with engine.database.write() as session:
        bucket = lock_bucket(session, view.bucket)
        now = engine.now()
        row.digest = read_settings(session).digest(row.text, row.project, row.type, row.key, row.sensitivity)
        if repeat := _repeat_of(session, bucket, row, given_at, now):
            _absorb(session, bucket, repeat, row, now)
            return repeat.to_record(view.bucket, now)
        replaced = _slot_holders(session, bucket, view, row)
        store_rows(session, bucket, encoder, [row], encoded, now)
        for old in replaced:
            records.update(session, bucket, old, now, status="superseded", retired_at=now)
            trail.link(session, bucket, trail.EdgeRow(row.seq, "supersedes", old.seq, 1.0, now))
            trail.audit(session, bucket, old.seq, "revise", now, reason="a new value for its key")
    return row.to_record(view.bucket, now)


def _repeat_of(session: Session, bucket: Bucket, row: Row, given_at: int | None, now: int) -> Row | None:
    twins = records.select(session, bucket, ("digest = ?", [row.digest]), records.CURRENT)
    return next(
        (
            twin
            for twin in twins
            if twin.text == row.text and given_at in (None, twin.at) and twin.in_force(now)
        ),
        None,
    )


def _absorb(session: Session, bucket: Bucket, stored: Row, repeat: Row, now: int) -> None:
    """A repeat may bring tags, metadata, a pin or an expiry, and those must not be lost."""
    wanted = {
        "tags": checks.tags(dict.fromkeys(stored.tags + repeat.tags).keys()),
        "metadata": checks.metadata(stored.metadata | repeat.metadata),
        "pinned": stored.pinned or repeat.pinned,
        "expires": stored.expires if repeat.expires is None else repeat.expires,
    }
    if changes := {name: value for name, value in wanted.items() if getattr(stored, name) != value}:
        records.update(session, bucket, stored, now, **changes)


def _slot_holders(session: Session, bucket: Bucket, view: View, row: Row) -> list[Row]:
    if row.key is None:
        return []
    holders = records.select(
        session, bucket, ("key = ? AND project = ?", [row.key, row.project]), records.CURRENT
    )
    if not all(view.sees(holder.project, holder.sensitivity) for holder in holders):
        raise Conflict("This view cannot write that key; use another key, or a view with more sensitivity.")
    return holders
