"""Replies kept for retries. They point at what the store holds, so an erasure has nothing to find here."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from mnemeter.model.errors import Conflict
from mnemeter.model.record import plain
from mnemeter.model.scope import BucketName, View
from mnemeter.store import properties, records, trail
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings

_NOT_KEPT = "(this text was not kept for the retry)"
_RECORD, _DOCUMENT, _EDGE, _INSTRUCTIONS = "$record", "$document", "$edge", "$instructions"
# These hold no text, so a replay gives them as they were.
_AS_ANSWERED = {
    _RECORD: ("salience", "status", "pinned", "updated_at", "retired_at"),
    _DOCUMENT: ("size", "updated_at", "sensitivity", "masked"),
    _EDGE: ("target", "weight", "created_at"),
}


@dataclass(slots=True)
class Replies:
    """Converts the replies to one view's writes, as plain JSON values."""

    session: Session
    view: View
    _bucket_ids: dict[BucketName, int | None] = field(default_factory=dict)

    def without_text(self, reply: Any) -> Any:
        if isinstance(reply, str):  # a project's instructions, or their removal
            return reply and {_INSTRUCTIONS: self._bucket_id(self.view.bucket)}
        return self._stripped(reply)

    def restored(self, value: Any, now: int) -> Any:
        if isinstance(value, list):
            return [self.restored(item, now) for item in value]
        if not isinstance(value, dict):
            return value
        if _INSTRUCTIONS in value:
            bucket = self._bucket(value[_INSTRUCTIONS])
            if stored := properties.read(self.session, bucket, properties.INSTRUCTIONS, self.view.project):
                return stored[1]
            raise _erased()
        if _RECORD in value:
            bucket, row = self._row(*value.pop(_RECORD))
            return plain(row.to_record(bucket.name, now)) | value
        if _DOCUMENT in value:
            _, row = self._row(*value.pop(_DOCUMENT))
            return {"id": row.id, "name": row.metadata.get("name", row.id), "project": row.project} | value
        if _EDGE in value:
            return self._edge(value)
        return {name: self.restored(item, now) for name, item in value.items()}

    def _stripped(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._stripped(item) for item in value]
        if not isinstance(value, dict):
            return _NOT_KEPT if isinstance(value, str) else value  # so a new kind of reply leaks nothing
        if {"id", "text", "scope"} <= value.keys():
            tenant, user, agent = (value["scope"].get(part) or "" for part in ("tenant", "user", "agent"))
            return self._pointer(_RECORD, (tenant, user, agent), value["id"], value)
        if {"id", "name", "size"} <= value.keys():
            return self._pointer(_DOCUMENT, self.view.bucket, value["id"], value)
        if {"source", "predicate", "target"} <= value.keys():
            predicate = read_settings(self.session).digest(value["source"], value["predicate"])
            return self._pointer(_EDGE, self.view.bucket, value["source"], value) | {"predicate": predicate}
        if "adopted" in value:  # a tuning's reason is our own wording and figures
            return value
        return {name: self._stripped(item) for name, item in value.items()}

    def _pointer(self, kind: str, bucket: BucketName, id: str, value: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value[name] for name in _AS_ANSWERED[kind] if name in value}
        return {kind: [self._bucket_id(bucket), id], **kept}

    def _bucket_id(self, name: BucketName) -> int | None:
        if name not in self._bucket_ids:
            bucket = find_bucket(self.session, name)
            self._bucket_ids[name] = bucket.id if bucket else None
        return self._bucket_ids[name]

    def _bucket(self, id: int | None) -> Bucket:
        sql = "SELECT bucket, tenant, user_name, agent, changes, size FROM buckets WHERE bucket = ?"
        for columns in self.session.rows(sql, [id]):
            return Bucket(*columns)
        raise _erased()

    def _row(self, bucket_id: int | None, id: str) -> tuple[Bucket, Row]:
        """Learning can raise a record's sensitivity, and then a retry may not read it either."""
        bucket = self._bucket(bucket_id)
        for row in records.select(self.session, bucket, ("id = ?", [id]), records.visible_to([self.view])):
            return bucket, row
        raise _erased()

    def _edge(self, kept: dict[str, Any]) -> dict[str, Any]:
        bucket, source = self._row(*kept.pop(_EDGE))
        _, target = self._row(bucket.id, kept["target"])
        settings = read_settings(self.session)
        for edge in trail.edges_at(self.session, bucket, "source", [source.seq]):
            if edge.target == target.seq and settings.digest(source.id, edge.predicate) == kept["predicate"]:
                return {"source": source.id} | kept | {"predicate": edge.predicate}
        raise _erased()


def _erased() -> Conflict:
    return Conflict(
        "The request with this Idempotency-Key was carried out, but what it returned is now erased. "
        "Send a new key to do it again."
    )
