"""A project's shelf. A document is a record, so erasure, export and reindexing cover it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mnemeter.context.projects import require_project
from mnemeter.engine import Engine, require_same_embedder
from mnemeter.engine.lookup import readable
from mnemeter.forget.erasure import delete_records, drop_references
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.filters import Filters
from mnemeter.model.record import DOCUMENT, Hit
from mnemeter.model.results import Document, Excerpt
from mnemeter.model.scope import SENSITIVITIES, View, level
from mnemeter.model.times import from_micros
from mnemeter.recall.index.bucket import BucketIndex
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.index.keywords import Array, Keywords
from mnemeter.store import records
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.clauses import equal, of_type
from mnemeter.store.database import Clause, Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.text.secrets import masked_kinds
from mnemeter.text.terms import index_terms
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.masking import masked

_ONLY_DOCUMENTS = Filters(types=(DOCUMENT,))


def add(engine: Engine, view: View, name: object, text: object, sensitivity: object) -> Document:
    secrecy = level(sensitivity)
    require_project(view, secrecy)
    title, body = masked(engine, [checks.label(name, "name").strip(), checks.text(text, "A document's text")])
    row = Row(body, DOCUMENT, view.project, engine.now(), secrecy, metadata={"name": title}, prunable=0)
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        same = _on_shelf(session, bucket, view, row)[0] if bucket else None
    if same:
        return _document(same)
    encoder = engine.encoder()
    encoded = encode_rows(encoder, [row])
    with engine.database.write() as session:
        bucket = lock_bucket(session, view.bucket)
        same, replaced = _on_shelf(session, bucket, view, row)  # again, now under the lock
        if same:
            return _document(same)
        if replaced:
            drop_references(session, bucket, replaced, engine.now())
            delete_records(session, bucket, replaced)
        store_rows(session, bucket, encoder, [row], encoded, engine.now())
    return _document(row)


def listed(engine: Engine, view: View) -> list[Document]:
    rows: list[Row] = []
    with engine.database.read() as session:
        for name, views in view.by_bucket().items():
            if bucket := find_bucket(session, name):
                rows += _shelf(session, bucket, views)
    return [_document(row) for row in sorted(rows, key=lambda row: (-row.created_at, -row.seq))]


def read(engine: Engine, view: View, id: object, start: object, length: object) -> Excerpt:
    first, most = _whole(start, "start", 0), _whole(length, "length", 1)
    with engine.database.read() as session:
        _, row = readable(session, view, id)
    if row.type != DOCUMENT:
        raise NotFound(f"{row.id} is a memory, not a document; read it with get.")
    end, total = first + most, len(row.text)
    return Excerpt(
        id=row.id,
        name=_name(row),
        text=row.text[first:end],
        start=first,
        total=total,
        next=end if end < total else None,
    )


def search(engine: Engine, indexes: IndexCache, view: View, query: object, k: object) -> list[Hit]:
    text, wanted = checks.text(query, "query", limits.QUERY_BYTES), checks.count(k, "k")
    encoder, now = engine.encoder(), engine.now()
    vector, terms = encoder.encode_query(text).vector, sorted(set(index_terms(text)))
    hits: list[Hit] = []
    for name, views in view.by_bucket().items():
        with indexes.using(name) as slot, engine.database.read() as session:
            settings = read_settings(session)
            require_same_embedder(settings, encoder, len(vector))
            if (bucket := find_bucket(session, name)) is None:
                continue
            index = slot.current(session, bucket, settings)
            seen = index.visible(views, None, now)
            index.restrict(seen, _ONLY_DOCUMENTS)
            if seen.any():
                best = _best_passages(index, seen[index.passages.record], terms, vector, wanted)
                hits += _hits(session, bucket, index, best, now)
    return sorted(hits, key=lambda hit: -hit.score)[:wanted]


def _best_passages(
    index: BucketIndex, allowed: Array, terms: Sequence[int], query: Array, k: int
) -> list[tuple[int, float, float]]:
    """Passages with their BM25 and cosine, each from 0 to 1, by the sum of the two."""
    places, lengths = np.flatnonzero(allowed), index.passages.length
    keywords = Keywords(index, terms, allowed, len(places))
    matched, own = keywords.matches(max(1.0, float(lengths[places].mean())), sys.maxsize)
    scores = np.zeros(len(places), np.float32)
    scores[places.searchsorted(matched)] = own
    attainable = float(keywords.rarity[[len(keys) > 0 for keys in keywords.postings]].sum())
    words = scores / (attainable or 1.0)
    vectors = index.passages.vector[places].astype(np.float32)
    norms = np.linalg.norm(vectors, axis=1) * np.linalg.norm(query)
    meaning = (vectors @ query / np.maximum(norms, 1e-9)).clip(0, 1)
    total = words + meaning
    best = np.argsort(-total, kind="stable")[:k]
    return [(int(places[at]), float(words[at]), float(meaning[at])) for at in best if total[at] > 0]


def _hits(
    session: Session, bucket: Bucket, index: BucketIndex, best: Sequence[tuple[int, float, float]], now: int
) -> list[Hit]:
    passages, hits = index.passages, []
    rows = records.by_seq(session, bucket, [int(passages.record[place]) for place, _, _ in best])
    for place, words, meaning in best:
        row, start = rows[int(passages.record[place])], int(passages.start[place])
        text = row.text[start : passages.end[place]].rstrip()
        # A reply must not carry the whole document once for each of its passages.
        record = replace(row, text=text, metadata=row.metadata | {"start": start}).to_record(bucket.name, now)
        signals = {"keywords": words, "meaning": meaning}
        hits.append(Hit(id=row.id, text=text, score=(words + meaning) / 2, record=record, signals=signals))
    return hits


def _shelf(session: Session, bucket: Bucket, views: Sequence[View], *clauses: Clause) -> list[Row]:
    return records.select(session, bucket, of_type(DOCUMENT), records.visible_to(views), *clauses)


def _on_shelf(session: Session, bucket: Bucket, view: View, new: Row) -> tuple[Row | None, list[int]]:
    """The document that makes `new` needless, if any, and those that have its name."""
    shelf = _shelf(session, bucket, [view], equal(project=view.project))
    named = [row for row in shelf if _name(row) == _name(new)]
    same = (row for row in named or shelf if (row.text, row.sensitivity) == (new.text, new.sensitivity))
    return next(same, None), [row.seq for row in named]


def _name(row: Row) -> str:
    return str(row.metadata.get("name", row.id))


def _document(row: Row) -> Document:
    return Document(
        id=row.id,
        name=_name(row),
        size=len(row.text.encode()),
        updated_at=from_micros(row.created_at),
        project=row.project,
        sensitivity=SENSITIVITIES[row.sensitivity],
        masked=masked_kinds(row.text, row.metadata),
    )


def _whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInput(f"{name} must be a whole number of characters, {least} or more.")
    return value
