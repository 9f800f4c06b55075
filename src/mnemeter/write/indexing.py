"""Turning records into searchable passages, and writing both together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mnemeter.embedding import Encoder
from mnemeter.embedding.quantising import quantised
from mnemeter.engine import claim_embedder
from mnemeter.model.times import from_micros
from mnemeter.standing.statements import Reading
from mnemeter.store import passages, records, segments
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.passages import FACTS, Passage
from mnemeter.store.rows import Row
from mnemeter.text.days import days_mentioned
from mnemeter.text.english import traits
from mnemeter.text.passages import passage_spans
from mnemeter.write.language import note_language

_PASSAGES_AT_ONCE = 2048


def encode_rows(encoder: Encoder, rows: Sequence[Row]) -> list[list[Passage]]:
    """Each row's passages. This is the slow part of a write, so call it before taking any lock."""
    spans = [(place, *span) for place, row in enumerate(rows) for span in passage_spans(row.text)]
    reading = Reading(rows, spans)
    encoded: list[list[Passage]] = [[] for _ in rows]
    for offset in range(0, len(spans), _PASSAGES_AT_ONCE):
        batch = spans[offset : offset + _PASSAGES_AT_ONCE]
        texts = [
            passages.spoken(rows[place].speaker, rows[place].text[start:end]) for place, start, end in batch
        ]
        outputs = reading.encode(encoder, texts, offset)
        vectors = quantised(np.stack([output.vector for output in outputs]))
        for (place, start, end), output, vector in zip(batch, outputs, vectors, strict=True):
            text = rows[place].text[start:end]
            written = from_micros(rows[place].at).date()
            tags = () if encoded[place] else rows[place].tags
            encoded[place].append(
                Passage(
                    facts=FACTS.pack(start, end, traits(text), *days_mentioned(text, written)),
                    terms=passages.packed_terms(text, tags),
                    vector=vector.tobytes(),
                    tokens=b"" if output.token_signs is None else output.token_signs.tobytes(),
                )
            )
    for place, packed in reading.statements().items():
        encoded[place][0] = encoded[place][0]._replace(statements=packed)
    return encoded


def store_rows(
    session: Session,
    bucket: Bucket,
    encoder: Encoder,
    rows: Sequence[Row],
    encoded: Sequence[Sequence[Passage]],
    now: int | None,
) -> None:
    """Append rows and their passages to a locked bucket, stamped `now` unless that is None."""
    if not rows:
        return
    settings = claim_embedder(session, encoder, len(encoded[0][0].vector))
    if now is not None:
        for row in rows:
            row.created_at = row.updated_at = row.anchored_at = now
    records.insert(session, bucket, rows)
    passages.insert(
        session, bucket, settings.generation, zip((row.seq for row in rows), encoded, strict=True)
    )
    segments.pack_filled(session, bucket, settings.generation, rows[0].seq, bucket.size)
    if encoder.kind == "tokens":
        note_language(session, bucket, rows)
