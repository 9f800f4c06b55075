"""Recall: from a query to hits."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mnemeter.embedding import Encoded
from mnemeter.engine import Engine, require_same_embedder
from mnemeter.model import checks, limits
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit
from mnemeter.model.scope import View
from mnemeter.recall.cache import IndexCache
from mnemeter.recall.index import BucketIndex
from mnemeter.store import fields, records
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.settings import read_settings
from mnemeter.store.shadowing import shadowed
from mnemeter.text.terms import fold, index_terms, term, words

_SHORT_RECORD = 1000


def recall(
    engine: Engine,
    indexes: IndexCache,
    view: View,
    query: object,
    filters: Filters,
    *,
    k: object,
    min_score: object,
) -> list[Hit]:
    text = checks.text(query, "query", limits.QUERY_BYTES)
    wanted = checks.count(k, "k")
    floor = 0.0 if min_score is None else checks.number(min_score, "min_score", 0, 1)
    encoder = engine.encoder()
    encoded = encoder.encode_query(text)
    now = engine.now()
    hits: list[Hit] = []
    for name, views in view.by_bucket().items():
        with indexes.using(name) as slot, engine.database.read() as session:
            settings = read_settings(session)
            require_same_embedder(settings, encoder, len(encoded.vector))
            if (bucket := find_bucket(session, name)) is None:
                slot.index = None
                continue
            index = slot.current(session, bucket, settings)
            mask = index.visible(views, filters.as_of, now)
            mask[shadowed(session, view, filters.as_of, now).get(name, [])] = False
            index.restrict(mask, filters)
            for sql, parameters in fields.lookups(session, bucket, filters):
                meets = np.zeros_like(mask)
                meets[[seq for (seq,) in session.rows(sql, parameters)]] = True
                mask &= meets
            if mask.any():
                hits += _hybrid(session, bucket, index, mask, text, encoded, wanted)
    return sorted((hit for hit in hits if hit.score >= floor), key=lambda hit: -hit.score)[:wanted]


def _hybrid(
    session: Session,
    bucket: Bucket,
    index: BucketIndex,
    mask: NDArray[np.bool_],
    text: str,
    encoded: Encoded,
    k: int,
) -> list[Hit]:
    passages = index.passages
    allowed = mask[passages.record]
    asked = set(index_terms(text))
    names = {code: {term(word) for word in words(fold(name))} for name, code in index.speakers.items()}
    named = np.isin(index.records.speaker[passages.record], [code for code in names if names[code] & asked])
    keywords = np.zeros(passages.size)
    for wanted in asked.difference(*names.values()) or asked:
        rows, counts = index.postings.lookup(wanted)
        rarity = np.log(1 + (allowed.sum() + 0.5) / (allowed[rows].sum() + 0.5))
        damping = 1.2 * (0.6 + 0.4 * passages.length[rows] / max(1, passages.length[allowed].mean()))
        keywords[rows] += rarity * counts / (counts + damping)
    keywords /= max(keywords[allowed].max(), 1e-9)
    vectors = passages.vector.astype(np.float32)
    cosine = vectors @ encoded.vector / np.maximum(np.linalg.norm(vectors, axis=1), 1e-9)
    scores = (keywords + 4 * cosine.clip(0, 1) + 0.4 * named) / 5.4
    best: dict[int, int] = {}
    for row in np.argsort(-scores, kind="stable"):
        if len(best) == k or (not len(encoded.vector) and scores[row] == 0):
            break
        if allowed[row]:
            best.setdefault(int(passages.record[row]), row)
    stored = records.by_seq(session, bucket, list(best))
    hits = []
    for seq, row in best.items():
        record = stored[seq].to_record(bucket.name)
        passage = record.text[passages.start[row] : passages.end[row]].strip()
        hits.append(
            Hit(
                id=record.id,
                text=record.text if len(record.text) <= _SHORT_RECORD else passage,
                score=float(scores[row]),
                record=record,
                signals={"keywords": float(keywords[row]), "meaning": float(cosine[row])},
            )
        )
    return hits
