"""What recall needs of each passage: its place, terms, vector, token signs and statements."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.text.terms import index_terms

PARTS = 1 << 16
"""A passage's number is `seq * PARTS` plus its place in the record."""

FACTS = struct.Struct("<iiIii")
FACT_FIELDS = [("start", "<i4"), ("end", "<i4"), ("traits", "<u4"), ("first_day", "<i4"), ("last_day", "<i4")]

# `topic` and `code` come from fitted models, so a release that refits those must empty the column.
STATEMENT_FIELDS = [
    ("start", "<i4"),
    ("end", "<i4"),
    ("kind", "u1"),
    ("importance", "u1"),
    ("news", "?"),
    ("personal", "?"),
    ("terms", "<u2", (14,)),
    ("code", "i1", (96,)),
    ("topic", "i1", (128,)),
]


class Passage(NamedTuple):
    facts: bytes
    """`FACT_FIELDS`, packed."""
    terms: bytes
    """Little-endian 32-bit terms, repeats included."""
    vector: bytes
    """Signed bytes, scaled so that the largest is 127."""
    tokens: bytes
    """The packed signs of each token's vector."""
    statements: bytes = b""
    """`STATEMENT_FIELDS` of what the record states, with its first passage. NULL if written in format 3."""


def insert(
    session: Session, bucket: Bucket, generation: int, records: Iterable[tuple[int, Sequence[Passage]]]
) -> None:
    session.run_many(
        f"INSERT INTO passages (bucket, generation, passage, {', '.join(Passage._fields)}) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (bucket.id, generation, seq * PARTS + part, *passage)
            for seq, passages in records
            for part, passage in enumerate(passages)
        ),
    )


def spoken(speaker: str | None, passage: str) -> str:
    """What is encoded. Every passage carries its speaker, so that "I" has a name."""
    return f"{speaker}: {passage}" if speaker else passage


def packed_terms(passage: str, tags: Sequence[str]) -> bytes:
    """`Passage.terms`. A record's tags go with its first passage."""
    terms = index_terms(" ".join([passage, *tags]))
    return struct.pack(f"<{len(terms)}I", *terms)


def retag(session: Session, bucket: Bucket, row: Row, generation: int) -> bool:
    """Give a record's first passage the terms of its present tags. False if it has no passage yet."""
    where, first = "bucket = ? AND generation = ? AND passage = ?", [bucket.id, generation, row.seq * PARTS]
    for (facts,) in session.rows(f"SELECT facts FROM passages WHERE {where}", first):
        terms = packed_terms(row.text[slice(*FACTS.unpack(facts)[:2])], row.tags)
        return bool(session.run(f"UPDATE passages SET terms = ? WHERE {where}", [terms, *first]))
    return False


def first_terms(session: Session, bucket: Bucket, generation: int, seqs: Sequence[int]) -> dict[int, bytes]:
    where, parameters = session.among("passage", [seq * PARTS for seq in seqs])
    sql = f"SELECT passage / {PARTS}, terms FROM passages WHERE bucket = ? AND generation = ? AND {where}"
    return dict(session.rows(sql, [bucket.id, generation, *parameters]))


def first_vector(session: Session, generation: int) -> bytes | None:
    sql = "SELECT vector FROM passages WHERE generation = ? ORDER BY bucket, generation, passage LIMIT 1"
    return next((bytes(vector) for (vector,) in session.rows(sql, [generation])), None)


def first_encoded(session: Session, generation: int, limit: int) -> list[tuple[str, bytes]]:
    """The store's first passages: the text that was encoded, and its vector."""
    found = session.rows(
        "SELECT r.speaker, r.text, p.facts, p.vector FROM "
        "(SELECT bucket, passage, facts, vector FROM passages WHERE generation = ? "
        f"ORDER BY bucket, generation, passage LIMIT {limit:d}) p "
        f"JOIN records r ON r.bucket = p.bucket AND r.seq = p.passage / {PARTS} ORDER BY p.bucket, p.passage",
        [generation],
    )
    return [
        (spoken(speaker, text[slice(*FACTS.unpack(facts)[:2])]), bytes(vector))
        for speaker, text, facts, vector in found
    ]


def predate_statements(session: Session, generation: int, bucket: Bucket | None = None) -> bool:
    """Whether the first passage of this bucket, or of any, was written in format 3 and not reindexed."""
    where, parameters = ("WHERE b.bucket = ?", [bucket.id]) if bucket else ("", [])
    firsts = session.rows(
        "SELECT (SELECT statements IS NULL FROM passages p WHERE p.bucket = b.bucket AND generation = ? "
        f"ORDER BY passage LIMIT 1) FROM buckets b {where}",
        [generation, *parameters],
    )
    return any(unread for (unread,) in firsts)


def token_signs(
    session: Session, bucket: Bucket, generation: int, numbers: Sequence[int]
) -> dict[int, bytes]:
    where, parameters = session.among("passage", numbers)
    sql = f"SELECT passage, tokens FROM passages WHERE bucket = ? AND generation = ? AND {where}"
    return dict(session.rows(sql, [bucket.id, generation, *parameters]))


def of_record(session: Session, bucket: Bucket, generation: int, seq: int) -> list[tuple[bytes, bytes]]:
    """The terms and vector of each of a record's passages."""
    return session.rows(
        "SELECT terms, vector FROM passages "
        "WHERE bucket = ? AND generation = ? AND passage >= ? AND passage < ?",
        [bucket.id, generation, seq * PARTS, (seq + 1) * PARTS],
    )


def next_unindexed(session: Session, bucket: Bucket, generation: int) -> int:
    """The `seq` after the last record that has passages in this generation."""
    sql = "SELECT max(passage) FROM passages WHERE bucket = ? AND generation = ?"
    last = session.rows(sql, [bucket.id, generation])[0][0]
    return 0 if last is None else int(last // PARTS + 1)


def delete(session: Session, bucket: Bucket, generation: int, seqs: Iterable[int]) -> None:
    session.run_many(
        "DELETE FROM passages WHERE bucket = ? AND generation = ? AND passage >= ? AND passage < ?",
        ((bucket.id, generation, seq * PARTS, (seq + 1) * PARTS) for seq in seqs),
    )


def drop_generation(session: Session, generation: int) -> None:
    for table in ("passages", "segments"):
        session.run(f"DELETE FROM {table} WHERE generation = ?", [generation])
