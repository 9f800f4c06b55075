"""The settings in force, and whether a store is sound."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mnemeter.embedding.specs import DEFAULT_EMBEDDER, load_encoder
from mnemeter.engine import require_same_embedder
from mnemeter.model.errors import EmbedderError, StoreError
from mnemeter.model.record import Result
from mnemeter.store import fields, records, segments
from mnemeter.store.buckets import Bucket, list_buckets, lock_bucket
from mnemeter.store.database import Session
from mnemeter.store.location import Location, open_database, resolve_location
from mnemeter.store.passages import PARTS
from mnemeter.store.postgres_schema import add_vector_view
from mnemeter.store.schema import BUCKET_TABLES
from mnemeter.store.settings import Settings, read_settings
from mnemeter.transfer.archive.writer import Progress, unreported
from mnemeter.write.reindexing import reindex

_URLS = ("MNEMETER_EMBEDDING_URL", "MNEMETER_MODEL_URL", "MNEMETER_LOCOMO_URL")
_KEYS = ("MNEMETER_EMBEDDING_API_KEY", "MNEMETER_MODEL_API_KEY", "OPENAI_API_KEY")
_REBUILD, _RESTORE = "run `mnemeter doctor --rebuild`", "restore a backup"
_BATCH = 1024


@dataclass(frozen=True, slots=True)
class Setting(Result):
    name: str
    value: str
    source: str


@dataclass(frozen=True, slots=True)
class Check(Result):
    name: str
    fault: str | None
    """What is wrong and what to do; None if it passed."""


@dataclass(frozen=True, slots=True)
class Diagnosis(Result):
    settings: list[Setting]
    checks: list[Check]

    @property
    def healthy(self) -> bool:
        return not any(check.fault for check in self.checks)


def diagnose(location: Location = None, embedder: str | None = None) -> Diagnosis:
    resolved, stored = resolve_location(location), None
    try:
        if "://" not in resolved and resolved != ":memory:" and not Path(resolved).expanduser().exists():
            raise StoreError(f"There is no store at {resolved}; check --db. `mnemeter remember` creates one.")
        with closing(open_database(resolved)) as database, database.read() as session:
            stored = read_settings(session)
            checks = [_database(session, resolved), _embedder(stored, embedder), *_contents(session, stored)]
    except StoreError as error:
        checks = [Check("database", str(error))]
    return Diagnosis(list(_settings(location, embedder, stored)), checks)


def rebuild(location: Location = None, progress: Progress = unreported) -> int:
    """Derive every index anew from the records, and return how many there are."""
    with closing(open_database(location)) as database:
        with database.write() as session:
            if "://" in resolve_location(location):
                add_vector_view(session)
            else:
                session.run("REINDEX")
            buckets = list_buckets(session)
        for listed in buckets:
            with database.write() as session:
                if session.rows("SELECT 1 FROM buckets WHERE bucket = ?", [listed.id]):
                    _rebuild_fields(session, lock_bucket(session, listed.name))
    return reindex(location, None, lambda done, total: progress("Rebuilding", done, total))


def _rebuild_fields(session: Session, bucket: Bucket) -> None:
    session.run("DELETE FROM fields WHERE bucket = ?", [bucket.id])
    for start in range(0, bucket.size, _BATCH):
        rows = records.select(session, bucket, ("seq >= ? AND seq < ?", [start, start + _BATCH]))
        fields.insert(session, bucket, rows)


def _without_secrets(value: str) -> str:
    """An address may hold a password or key before its host, or in its query."""
    if "://" not in value:
        return value
    scheme, _, rest = value.partition("://")
    if re.search(r"\?.*@", rest):  # no telling which of the two belongs to a password
        return f"{scheme}://***"
    return f"{scheme}://" + re.sub(r"\?.*", "?***", re.sub(r".*@", "***@", rest))


def _first(name: str, *candidates: tuple[str | None, str]) -> Setting:
    value, source = next((value, source) for value, source in candidates if value)
    return Setting(name, _without_secrets(value), source)


def _settings(location: Location, embedder: str | None, stored: Settings | None) -> Iterator[Setting]:
    variable = os.environ.get
    yield _first(
        "store",
        (None if location is None else os.fspath(location), "--db"),
        (variable("MNEMETER_DB"), "MNEMETER_DB"),
        (resolve_location(None), "default"),
    )
    yield _first(
        "embedder",
        (embedder, "--embedder"),
        (variable("MNEMETER_EMBEDDER"), "MNEMETER_EMBEDDER"),
        (stored.embedder if stored else None, "the store"),
        (DEFAULT_EMBEDDER, "default"),
    )
    if stored and stored.embedder:
        yield _first("built with", (f"{stored.embedder}, {stored.dimensions} dimensions", "the store"))
    if stored and stored.next_embedder:
        yield _first("unfinished reindex", (stored.next_embedder, "the store"))
    for name in (*_URLS, "MNEMETER_CACHE", "MNEMETER_THREADS", *_KEYS):
        shown = "set (hidden)" if name in _KEYS and variable(name) else variable(name)
        yield _first(name, (shown, "environment"), ("not set", "default"))


def _database(session: Session, location: str) -> Check:
    if "://" in location:
        sql = (
            "SELECT indexrelid::regclass::text || ' is invalid' FROM pg_index "
            "WHERE NOT indisvalid AND indrelid = CAST('records' AS regclass)"
        )
    else:
        sql = "PRAGMA integrity_check(5)"
    faults = [text for (text,) in session.rows(sql) if text != "ok"]
    return Check("database", f"{'; '.join(faults)}; {_RESTORE}" if faults else None)


def _embedder(settings: Settings, named: str | None) -> Check:
    try:
        if named := named or os.environ.get("MNEMETER_EMBEDDER"):
            require_same_embedder(settings, load_encoder(named))
    except EmbedderError as error:
        return Check("embedder", _without_secrets(str(error)))
    return Check("embedder", None)


def _no_record(seq: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM records r WHERE r.bucket = t.bucket AND r.seq = {seq})"


def _found(name: str, count: int, what: str, remedy: str) -> Check:
    return Check(name, f"{what}: {count:,}; {remedy}" if count else None)


def _contents(session: Session, settings: Settings) -> Iterator[Check]:
    def count(table: str, where: str) -> int:
        return int(session.rows(f"SELECT count(*) FROM {table} t WHERE {where}")[0][0])

    current = f"generation = {settings.generation:d}"
    first = f"SELECT 1 FROM passages p WHERE p.bucket = t.bucket AND {current} AND passage = t.seq * {PARTS}"
    misfit = f"{_no_record(f't.passage / {PARTS}')} OR length(vector) <> {settings.dimensions or 0:d}"
    bad = count("records", f"NOT EXISTS ({first})") + count("passages", f"{current} AND ({misfit})")
    yield _found("passages", bad, "missing, stray or malformed passages", _REBUILD)
    bad = sum(_bad_segments(session, bucket, settings.generation) for bucket in list_buckets(session))
    yield _found("segments", bad, "segments that differ from their records", _REBUILD)
    listed = "SELECT 1 FROM fields f WHERE f.bucket = t.bucket AND f.seq = t.seq"
    bad = count("records", f"tags IS NOT NULL AND NOT EXISTS ({listed})")
    yield _found("filters", bad + count("fields", _no_record("t.seq")), "missing or stray entries", _REBUILD)
    bad = count("edges", f"{_no_record('t.source')} OR {_no_record('t.target')}")
    yield _found("edges", bad, "edges to a missing record", _RESTORE)
    yield _found("history", count("audit", _no_record("t.seq")), "entries of a missing record", _RESTORE)
    bad = sum(count(table, "bucket NOT IN (SELECT bucket FROM buckets)") for table in BUCKET_TABLES)
    bad += count("records", "seq >= (SELECT size FROM buckets b WHERE b.bucket = t.bucket)")
    yield _found("buckets", bad, "rows outside any bucket", _RESTORE)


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
