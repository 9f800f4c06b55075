"""Which value of a key wins: a view's own over one it also reads, a project's over its bucket's."""

from __future__ import annotations

from collections.abc import Collection

from mnemeter.model.filters import Filters
from mnemeter.model.scope import BucketName, View
from mnemeter.store import records
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session, all_of


def shadowed(session: Session, view: View, as_of: int | None, now: int) -> dict[BucketName, list[int]]:
    """The records that this view could see, but for a nearer value of their key."""
    if not view.project and not view.also:
        return {}
    buckets = {name: bucket for name in view.by_bucket() if (bucket := find_bucket(session, name))}
    if not buckets or not (rivals := _repeated_keys(session, buckets.values())):
        return {}
    nearest: dict[str, tuple[int, bool]] = {}
    keyed: dict[tuple[BucketName, int], tuple[str, tuple[int, bool]]] = {}
    for place, source in enumerate((view, *view.also)):
        if not (bucket := buckets.get(source.bucket)):
            continue
        current = records.matching(session, bucket, Filters(as_of=as_of), now)
        where, parameters = all_of(
            [
                ("bucket = ? AND key > ''", [bucket.id]),
                session.among("key", rivals),
                records.visible_to([source]),
                *current,
            ]
        )
        for seq, key, project in session.rows(
            f"SELECT seq, key, project FROM records WHERE {where}", parameters
        ):
            distance = place, bool(source.project) and not project
            keyed.setdefault((source.bucket, seq), (key, distance))
            nearest[key] = min(distance, nearest.get(key, distance))
    losers: dict[BucketName, list[int]] = {}
    for (name, seq), (key, distance) in keyed.items():
        if distance > nearest[key]:
            losers.setdefault(name, []).append(seq)
    return losers


def _repeated_keys(session: Session, buckets: Collection[Bucket]) -> list[str]:
    """Only a key with two records can have a loser. The index of keys tells which, without reading rows."""
    sql = (
        f"SELECT key FROM records WHERE bucket IN ({', '.join('?' * len(buckets))}) AND key > '' "
        "GROUP BY key HAVING count(*) > 1"
    )
    return [key for (key,) in session.rows(sql, [bucket.id for bucket in buckets])]
