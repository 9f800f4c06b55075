"""Recall: from a query to hits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mnemeter.engine import Engine, require_same_embedder
from mnemeter.model import checks, limits
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit
from mnemeter.model.scope import View
from mnemeter.model.times import to_micros
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array
from mnemeter.recall.index.overrides import Overrides
from mnemeter.recall.ranking.candidates import gather
from mnemeter.recall.ranking.ordering import Ranked, rank
from mnemeter.recall.ranking.probe import Probe
from mnemeter.recall.ranking.question import read_question
from mnemeter.recall.ranking.signals import shortlist
from mnemeter.store import fields, passages, records, status
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Session
from mnemeter.store.settings import read_settings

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
    moment = engine.clock()
    now = to_micros(moment, "The clock's time")
    encoder = engine.encoder()
    question = read_question(text, encoder.encode_query(text), moment, hashed=encoder.name == "hashing")
    overrides = Overrides(engine, indexes, view, filters.as_of, now)
    hits: list[Hit] = []
    for name, views in view.by_bucket().items():
        with indexes.using(name) as slot, engine.database.read() as session:
            settings = read_settings(session)
            require_same_embedder(settings, encoder, len(question.encoded.vector))
            if (bucket := find_bucket(session, name)) is None:
                slot.index = None
                continue
            engine.recalls.count(view, bucket)
            index = slot.current(session, bucket, settings)
            seen = _eligible(session, bucket, index, views, filters, now)
            overrides.hide(seen, session, bucket, index)
            if seen.any():
                found = _search(session, bucket, Probe(index, seen, question), wanted)
                kept = [one for one in found if one.score >= floor]
                hits += _hits(session, bucket, index, views, kept, filters.as_of, now)
    return sorted(hits, key=lambda hit: -hit.score)[:wanted]


def _eligible(
    session: Session, bucket: Bucket, index: BucketIndex, views: Sequence[View], filters: Filters, now: int
) -> Array:
    """Scope, trust, time and filters all apply here, before anything is cut off."""
    mask = index.visible(views, filters.as_of, now)
    index.restrict(mask, filters)
    for seqs in fields.meeting(session, bucket, filters):
        meets = np.zeros_like(mask)
        meets[seqs] = True
        mask &= meets
    return mask


def _search(session: Session, bucket: Bucket, probe: Probe, k: int) -> list[Ranked]:
    index = probe.index

    def fetch_tokens(rows: Array) -> list[bytes]:
        seqs = index.passages.record[rows].astype(np.int64)
        numbers = (seqs * passages.PARTS + rows - index.records.first_passage[seqs]).tolist()
        found = passages.token_signs(session, bucket, index.identity[1], numbers)
        return [found[number] for number in numbers]

    seqs = gather(probe, k)
    return rank(probe, shortlist(probe, seqs, k, fetch_tokens), k) if len(seqs) else []


def _hits(
    session: Session,
    bucket: Bucket,
    index: BucketIndex,
    views: Sequence[View],
    found: Sequence[Ranked],
    as_of: int | None,
    now: int,
) -> list[Hit]:
    stored = records.by_seq(session, bucket, [one.seq for one in found])
    rows = list(stored.values())
    status.rewind(session, bucket, rows, as_of)
    outdated = status.outdated(session, bucket, views, rows, as_of)
    hits = []
    for one in found:
        record = stored[one.seq].to_record(bucket.name, now)
        text = record.text
        if len(text) > _SHORT_RECORD:
            text = text[index.passages.start[one.passage] : index.passages.end[one.passage]].strip()
        hits.append(
            Hit(
                id=record.id,
                text=text,
                score=one.score,
                record=record,
                signals=one.signals,
                contested=record.status == "contested",
                outdated=one.seq in outdated,
            )
        )
    return hits
