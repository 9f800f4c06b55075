"""Finding damage in a store, and deriving its indexes anew."""

from __future__ import annotations

import struct

import numpy as np

from mnemeter.store import fields, records, segments
from mnemeter.store.buckets import Bucket, list_buckets, lock_bucket
from mnemeter.store.database import Database, Session
from mnemeter.store.passages import PARTS
from mnemeter.store.postgres_schema import add_vector_view
from mnemeter.store.schema import BUCKET_TABLES
from mnemeter.store.settings import Settings

_BATCH = 1024
_INVALID_INDEXES = (
    "SELECT indexrelid::regclass::text || ' is invalid' FROM pg_index "
    "WHERE NOT indisvalid AND indrelid = CAST('records' AS regclass)"
)


def backend_faults(session: Session, *, postgres: bool) -> list[str]:
    found = session.rows(_INVALID_INDEXES if postgres else "PRAGMA integrity_check(5)")
    return [text for (text,) in found if text != "ok"]


def bad_rows(session: Session, settings: Settings) -> dict[str, int]:
    """How many rows are missing, stray or malformed, in each part of the store."""

    def count(table: str, where: str) -> int:
        return int(session.rows(f"SELECT count(*) FROM {table} t WHERE {where}")[0][0])

    current = f"generation = {settings.generation:d}"
    first = f"SELECT 1 FROM passages p WHERE p.bucket = t.bucket AND {current} AND passage = t.seq * {PARTS}"
    misfit = f"{_no_record(f't.passage / {PARTS}')} OR length(vector) <> {settings.dimensions or 0:d}"
    unlisted = "NOT EXISTS (SELECT 1 FROM fields f WHERE f.bucket = t.bucket AND f.seq = t.seq)"
    stray = _no_record("t.seq")
    return {
        "passages": count("records", f"NOT EXISTS ({first})")
        + count("passages", f"{current} AND ({misfit})"),
        "segments": sum(_bad_segments(session, one, settings.generation) for one in list_buckets(session)),
        "filters": count("records", f"tags IS NOT NULL AND {unlisted}") + count("fields", stray),
        "edges": count("edges", f"{_no_record('t.source')} OR {_no_record('t.target')}"),
        "history": count("audit", stray),
        "buckets": sum(count(table, "bucket NOT IN (SELECT bucket FROM buckets)") for table in BUCKET_TABLES)
        + count("records", "seq >= (SELECT size FROM buckets b WHERE b.bucket = t.bucket)"),
    }


def rebuild_lookups(database: Database, *, postgres: bool) -> None:
    """The backend's own indexes, and the rows that filters read."""
    with database.write() as session:
        if postgres:
            add_vector_view(session)
        else:
            session.run("REINDEX")
        buckets = list_buckets(session)
    for listed in buckets:
        with database.write() as session:
            if session.rows("SELECT 1 FROM buckets WHERE bucket = ?", [listed.id]):
                _rebuild_fields(session, lock_bucket(session, listed.name))


def _rebuild_fields(session: Session, bucket: Bucket) -> None:
    session.run("DELETE FROM fields WHERE bucket = ?", [bucket.id])
    for start in range(0, bucket.size, _BATCH):
        rows = records.select(session, bucket, ("seq >= ? AND seq < ?", [start, start + _BATCH]))
        fields.insert(session, bucket, rows)


def _no_record(seq: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM records r WHERE r.bucket = t.bucket AND r.seq = {seq})"


def _bad_segments(session: Session, bucket: Bucket, generation: int) -> int:
    where = "FROM segments WHERE bucket = ? AND generation = ?"
    bad = 0
    for (number,) in session.rows(f"SELECT segment {where}", [bucket.id, generation]):
        ((data,),) = session.rows(f"SELECT data {where} AND segment = ?", [bucket.id, generation, number])
        start = number * segments.SEGMENT_RECORDS
        try:
            packed = segments.unpack(data)
            rows = segments.from_rows(session, bucket, generation, start, start + segments.SEGMENT_RECORDS)
        except (ValueError, struct.error):
            bad += 1
            continue
        # A record's state may rightly have changed since packing; its passages may not.
        same = np.array_equal(packed.records["seq"], rows.records["seq"])
        bad += not (same and all(map(np.array_equal, packed[2:], rows[2:])))
    return bad
