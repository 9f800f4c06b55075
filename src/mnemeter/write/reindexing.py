"""Switching a store to another embedder.

New passages are written beside the old, which keep serving until one last transaction switches
over. An interrupted run carries on where it stopped.
"""

from __future__ import annotations

from collections.abc import Callable

from mnemeter.embedding import Embedder, Encoder, load_encoder
from mnemeter.engine import is_same_model, unproven_sample
from mnemeter.model.errors import Conflict
from mnemeter.store import passages, records, segments
from mnemeter.store.buckets import Bucket, find_bucket, list_buckets, lock_bucket
from mnemeter.store.clauses import at_least
from mnemeter.store.database import Database, Session
from mnemeter.store.location import Location, open_database
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings, write_settings
from mnemeter.write.indexing import encode_rows

_BATCH = 256


def reindex(
    location: Location,
    embedder: str | Embedder | None,
    progress: Callable[[int, int], object] | None,
    encryption_key: str | None = None,
) -> int:
    database = open_database(location, encryption_key)
    try:
        with database.read() as session:
            settings = read_settings(session)
        encoder = load_encoder(settings.next_embedder or settings.embedder if embedder is None else embedder)
        return _rebuild(database, encoder, progress or (lambda done, total: None))
    finally:
        database.close()


def _rebuild(database: Database, encoder: Encoder, progress: Callable[[int, int], object]) -> int:
    # Before any change, so that an embedder that cannot be had discards no earlier run's work.
    dimensions = len(encoder.encode_query("dimensions").vector)
    with database.write(alone=True) as session:
        settings = read_settings(session)
        generation = settings.generation + 1
        first = passages.first_vector(session, generation)
        if (
            settings.next_embedder != encoder.name
            or (first is not None and len(first) != dimensions)
            or not is_same_model(encoder, unproven_sample(session, encoder, generation))
        ):
            passages.drop_generation(session, generation)
            write_settings(session, settings._replace(next_embedder=encoder.name))
    while True:
        with database.write(alone=True) as session:
            _require_still_wanted(session, encoder, generation)
            total = records.count_all(session)
            left = [(bucket, _count_left(session, bucket, generation)) for bucket in list_buckets(session)]
            done = total - sum(count for _, count in left)
            if done == total:
                passages.drop_generation(session, settings.generation)
                switched = settings._replace(embedder=encoder.name, dimensions=dimensions, next_embedder=None)
                write_settings(session, switched._replace(generation=generation))
                return total
        progress(done, total)
        for bucket, count in left:
            while count and (advanced := _advance(database, bucket, encoder, generation)):
                done += advanced
                progress(min(done, total), total)


def _count_left(session: Session, bucket: Bucket, generation: int) -> int:
    start = passages.next_unindexed(session, bucket, generation)
    return records.count(session, bucket, at_least("seq", start))


def _next_batch(session: Session, bucket: Bucket, generation: int) -> tuple[int, list[Row]]:
    start = passages.next_unindexed(session, bucket, generation)
    return start, records.select(session, bucket, at_least("seq", start), limit=_BATCH)


def _advance(database: Database, bucket: Bucket, encoder: Encoder, generation: int) -> int:
    """Encode the bucket's next batch; return how many records that covered."""
    with database.read() as session:
        _, rows = _next_batch(session, bucket, generation)
    encoded = dict(zip((row.seq for row in rows), encode_rows(encoder, rows), strict=True))
    tags = {row.seq: row.tags for row in rows}
    with database.write(alone=True) as session:
        _require_still_wanted(session, encoder, generation)
        if not find_bucket(session, bucket.name) or lock_bucket(session, bucket.name).id != bucket.id:
            return 0
        # Read again: some may have been erased, retagged, or done by another run, while we encoded.
        start, rows = _next_batch(session, bucket, generation)
        batch = [(row.seq, encoded[row.seq]) for row in rows if row.seq in encoded]
        if batch:
            passages.insert(session, bucket, generation, batch)
            for row in rows:
                if row.tags != tags.get(row.seq, row.tags):
                    passages.retag(session, bucket, row, generation)
            segments.pack_filled(session, bucket, generation, start, batch[-1][0] + 1)
        return len(batch)


def _require_still_wanted(session: Session, encoder: Encoder, generation: int) -> None:
    settings = read_settings(session)
    wanted = (settings.next_embedder, settings.generation + 1) == (encoder.name, generation)
    if not (wanted and is_same_model(encoder, unproven_sample(session, encoder, generation))):
        raise Conflict("Another reindex of this store has taken over; let it finish, then try again.")
