"""Runs of records packed as arrays, so that an index loads without reading row by row.

A segment only repeats what the rows say. Where one is missing, the rows are read instead.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemeter.model.record import HALF_LIFE_DAYS, TYPES
from mnemeter.model.times import DAY, NEVER
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.passages import FACT_FIELDS, PARTS, STATEMENT_FIELDS

SEGMENT_RECORDS = 1024
_MOST_PASSAGES = 32 * SEGMENT_RECORDS
_LARGE_BLOCK = 4 * 1024 * 1024
ROLES = {None: 0, "user": 1, "assistant": 2, "tool": 3}
_OTHER_ROLE = ROLES["user"]

_DEFAULT_HALF_LIVES = " ".join(f"WHEN '{name}' THEN {days * DAY}" for name, days in HALF_LIFE_DAYS.items())
HALF_LIFE = f"coalesce(half_life, CASE type {_DEFAULT_HALF_LIVES} END)"
"""`Row.effective_half_life` in SQL."""

# What may change after a record is written, and how to read it.
_STATE = [
    ("seq", "<i4", "seq"),
    ("retired_at", "<i8", f"coalesce(retired_at, {NEVER})"),
    ("expires", "<i8", f"coalesce(expires, {NEVER})"),
    ("valid_from", "<i8", f"coalesce(valid_from, {-NEVER})"),
    ("valid_until", "<i8", f"coalesce(valid_until, {NEVER})"),
    ("sensitivity", "u1", "sensitivity"),
    ("feedback", "<f4", "feedback"),
    ("anchored_at", "<i8", "anchored_at"),
    ("half_life", "<f4", f"CASE WHEN pinned = 1 THEN {NEVER} ELSE {HALF_LIFE} END"),
]
_FIXED = [
    ("at", "<i8", "at"),
    ("created_at", "<i8", "created_at"),
    ("previous", "<i4", "coalesce(previous, -1)"),
    ("session", "<i4", "coalesce(session, seq)"),
    ("keyed", "?", "CASE WHEN key IS NULL THEN 0 ELSE 1 END"),
]
_CODED = [
    ("type", "u1", "type"),
    ("role", "u1", "role"),
    ("project", "<i4", "project"),
    ("speaker", "<i4", "speaker"),
]
_STATE_TYPE = np.dtype([column[:2] for column in _STATE])
RECORD_TYPE = np.dtype([column[:2] for column in _STATE + _FIXED + _CODED])
FACT_TYPE = np.dtype(FACT_FIELDS)
STATEMENT_TYPE = np.dtype(STATEMENT_FIELDS)
_HEADER = struct.Struct("<5I")


class Segment(NamedTuple):
    records: NDArray[Any]
    names: list[str]
    """What the records' `project` and `speaker` numbers stand for; the first is ""."""
    owners: NDArray[np.int32]
    """Each passage's record."""
    lengths: NDArray[np.int32]
    """How many of `terms` belong to each passage."""
    facts: NDArray[Any]
    terms: NDArray[np.uint32]
    vectors: NDArray[np.int8]
    staters: NDArray[np.int32]
    """Each statement's record."""
    statements: NDArray[Any]


def load(session: Session, bucket: Bucket, generation: int, start: int) -> Iterator[Segment]:
    """Every record from `start` on. `changed_states` says what has changed since packing."""
    if bucket.size - start > SEGMENT_RECORDS:
        # Once glibc has freed a block this large, it reuses smaller ones instead of mapping each anew.
        np.empty(_LARGE_BLOCK, np.uint8)
    while start < bucket.size:
        number = start // SEGMENT_RECORDS
        end = (number + 1) * SEGMENT_RECORDS
        packed = []
        if start % SEGMENT_RECORDS == 0 and end <= bucket.size:
            sql = "SELECT data FROM segments WHERE bucket = ? AND generation = ? AND segment = ?"
            packed = session.rows(sql, [bucket.id, generation, number])
        segment = unpack(packed[0][0]) if packed else from_rows(session, bucket, generation, start, end)
        if len(segment.records):
            yield segment
        start = end


def changed_states(session: Session, bucket: Bucket, since: int) -> NDArray[Any]:
    sql = f"SELECT {_expressions(_STATE)} FROM records WHERE bucket = ? AND changed > ?"
    return np.array(session.rows(sql, [bucket.id, since]), dtype=_STATE_TYPE)


def erased_since(session: Session, bucket: Bucket, since: int) -> list[int]:
    rows = session.rows("SELECT seq FROM erasures WHERE bucket = ? AND changed > ?", [bucket.id, since])
    return [seq for (seq,) in rows]


def pack_filled(session: Session, bucket: Bucket, generation: int, start: int, end: int) -> None:
    """Pack the segments that the records from `start` to `end` have completed."""
    _pack(session, bucket, generation, range(start // SEGMENT_RECORDS, end // SEGMENT_RECORDS))


def repack(session: Session, bucket: Bucket, generation: int, seqs: Iterable[int]) -> None:
    sql = "DELETE FROM segments WHERE bucket = ? AND generation = ? AND segment = ?"
    touched = sorted({seq // SEGMENT_RECORDS for seq in seqs})
    _pack(session, bucket, generation, [n for n in touched if session.run(sql, [bucket.id, generation, n])])


def _pack(session: Session, bucket: Bucket, generation: int, numbers: Iterable[int]) -> None:
    for number in numbers:
        start, end = number * SEGMENT_RECORDS, (number + 1) * SEGMENT_RECORDS
        passages = _select_passages(session, "count(*)", bucket, generation, start, end)[0][0]
        if not 0 < passages <= _MOST_PASSAGES:
            continue
        records, names, *arrays, staters, statements = segment = from_rows(
            session, bucket, generation, start, end
        )
        packed_names = json.dumps(names, ensure_ascii=False).encode()
        sizes = len(records), passages, len(segment.terms), segment.vectors.shape[1], len(packed_names)
        head = [_HEADER.pack(*sizes), *(array.tobytes() for array in [*arrays, records]), packed_names]
        data = b"".join([*head, staters.tobytes(), statements.tobytes()])
        session.run(
            "INSERT INTO segments (bucket, generation, segment, data) VALUES (?, ?, ?, ?)",
            [bucket.id, generation, number, data],
        )


def unpack(data: bytes) -> Segment:
    records, passages, terms, dimensions, names = _HEADER.unpack_from(data)
    offset = _HEADER.size

    def take(dtype: Any, count: int) -> NDArray[Any]:
        nonlocal offset
        array = np.frombuffer(data, dtype, count, offset)
        offset += array.nbytes
        return array

    return Segment(
        owners=take("<i4", passages),
        lengths=take("<i4", passages),
        facts=take(FACT_TYPE, passages),
        terms=take("<u4", terms),
        vectors=take("i1", passages * dimensions).reshape(passages, dimensions),
        records=take(RECORD_TYPE, records),
        names=json.loads(take("u1", names).tobytes()),
        # Last and uncounted, so that a segment of format 3 reads as one without statements.
        staters=take("<i4", statements := (len(data) - offset) // (4 + STATEMENT_TYPE.itemsize)),
        statements=take(STATEMENT_TYPE, statements),
    )


def from_rows(session: Session, bucket: Bucket, generation: int, start: int, end: int) -> Segment:
    names = {"": 0}
    records = [
        (
            *numbers,
            TYPES.index(type_name),
            ROLES.get(role, _OTHER_ROLE),
            names.setdefault(project, len(names)),
            names.setdefault(speaker or "", len(names)),
        )
        for *numbers, type_name, role, project, speaker in session.rows(
            f"SELECT {_expressions(_STATE + _FIXED + _CODED)} FROM records "
            "WHERE bucket = ? AND seq >= ? AND seq < ? ORDER BY seq",
            [bucket.id, start, end],
        )
    ]
    columns = "passage, facts, terms, vector, statements"
    rows = sorted(_select_passages(session, columns, bucket, generation, start, end))
    numbers, facts, terms, vectors, stated = zip(*rows, strict=True) if rows else ((), (), (), (), ())
    owners = np.array([number // PARTS for number in numbers], dtype="<i4")
    return Segment(
        records=np.array(records, dtype=RECORD_TYPE),
        names=list(names),
        owners=owners,
        lengths=np.array([len(packed) // 4 for packed in terms], dtype="<i4"),
        facts=np.frombuffer(b"".join(facts), FACT_TYPE),
        terms=np.frombuffer(b"".join(terms), "<u4"),
        vectors=np.frombuffer(b"".join(vectors), "i1").reshape(len(rows), len(vectors[0]) if rows else 0),
        staters=owners.repeat([len(packed or b"") // STATEMENT_TYPE.itemsize for packed in stated]),
        statements=np.frombuffer(b"".join(filter(None, stated)), STATEMENT_TYPE),
    )


def _select_passages(
    session: Session, columns: str, bucket: Bucket, generation: int, start: int, end: int
) -> list[Any]:
    return session.rows(
        f"SELECT {columns} FROM passages "
        "WHERE bucket = ? AND generation = ? AND passage >= ? AND passage < ?",
        [bucket.id, generation, start * PARTS, end * PARTS],
    )


def _expressions(columns: Sequence[tuple[str, str, str]]) -> str:
    return ", ".join(expression for _, _, expression in columns)
