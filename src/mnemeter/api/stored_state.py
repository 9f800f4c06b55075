"""What ranking reads from a store besides the memories themselves: taken from one, and put into another.

Writing the memories again would not do. A quantised model's vectors depend on the texts encoded beside them;
feedback and the gap left by an erased turn would be lost; and repeats would be merged and text masked that
the store kept. So the harness's frozen copies come through here. It is not public API.
"""

from __future__ import annotations

import hashlib
import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Protocol

from mnemeter.api.memory import Memory
from mnemeter.embedding import Encoder, load_encoder
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import BucketName, level
from mnemeter.model.times import to_micros
from mnemeter.recall.ranking import tuned
from mnemeter.store import records, status, tables
from mnemeter.store.buckets import find_bucket, grow_bucket, lock_bucket
from mnemeter.store.clauses import equal
from mnemeter.store.passages import PARTS, Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.store.tenants import read_tenant, set_tenant
from mnemeter.store.trail import audit
from mnemeter.write.indexing import encode_rows, store_rows

_Vectors = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Stored:
    """How a mnemeter store held a memory, so that a frozen copy ranks it alike. Named as in the store."""

    seq: int
    previous: int | None
    session: int | None
    feedback: float
    anchored_at: int
    half_life: int
    pinned: bool
    lead: str
    trail: str
    """The white space before and after the text, which a data set's text loses."""
    outdated: bool | None = None
    replaced_by: int | None = None
    """What `mark_outdated` last said, with the `seq` of `by`."""
    vectors: _Vectors = field(default=(), compare=False, repr=False)
    """Each passage's vector, token signs and statements, in Base64."""
    seal: str = field(default="", compare=False)
    """A hash of the vectors with their text and embedder. They are used only while it fits."""
    tuning: str | None = None
    """The tenant's tuned ranker, from `read_tuning`. One memory of a haystack carries it for all."""


class Item(Protocol):
    """What `restore` reads of a data set's item."""

    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def at(self) -> datetime | None: ...
    @property
    def type(self) -> str | None: ...
    @property
    def project(self) -> str | None: ...
    @property
    def sensitivity(self) -> str: ...
    @property
    def key(self) -> str | None: ...
    @property
    def tags(self) -> tuple[str, ...]: ...
    @property
    def thread(self) -> str | None: ...
    @property
    def role(self) -> str | None: ...
    @property
    def speaker(self) -> str | None: ...
    @property
    def stored(self) -> Stored | None: ...


def read_states(
    memory: Memory, name: BucketName, ids: Collection[str], *, vectors: bool
) -> dict[str, Stored]:
    encoded = defaultdict(list)
    with memory._engine.database.read() as session:
        if (bucket := find_bucket(session, name)) is None:
            return {}
        settings, rows = read_settings(session), records.select(session, bucket, records.MEMORIES)
        columns, current = (
            ["passage", "vector", "tokens", "statements"],
            equal(generation=settings.generation),
        )
        stored = tables.read(session, bucket, "passages", columns, current) if vectors else []
        for number, *parts in sorted(stored):
            encoded[number // PARTS].append(tuple(b64encode(part or b"").decode() for part in parts))
        said = {verdict.seq: verdict for verdict in status.verdicts(session, bucket)}
    return {
        row.id: _state(row, tuple(encoded[row.seq]), settings.embedder, said.get(row.seq))
        for row in rows
        if row.id in ids
    }


def read_tuning(memory: Memory, tenant: str) -> str | None:
    """With its embedder as a hash, as an endpoint's address may be private."""
    with memory._engine.database.read() as session:
        tuning = read_tenant(session, tenant).tuning
    if tuning is None:
        return None
    kept = json.loads(tuning)
    return json.dumps(kept | {"embedder": _hashed(kept["embedder"])})


def _restored_tuning(tuning: str, embedder: str) -> str:
    """With another embedder it is set aside, as it would be in the store."""
    try:
        kept = json.loads(tuning)
        if kept["embedder"] == _hashed(embedder):
            tuning = json.dumps(kept | {"embedder": embedder})
        tuned.models(tuning, embedder)
    except (ValueError, LookupError, TypeError):
        raise InvalidInput("The tuned ranker in this file is damaged. Freeze the store again.") from None
    return tuning


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _seal(row: Row, vectors: _Vectors, embedder: str | None) -> str:
    return _hashed((embedder, row.speaker, row.text, vectors))


def _state(row: Row, vectors: _Vectors, embedder: str | None, verdict: status.Verdict | None) -> Stored:
    lead, _, trail = row.text.partition(row.text.strip())
    return Stored(
        seq=row.seq,
        previous=row.previous,
        session=row.session,
        feedback=row.feedback,
        anchored_at=row.anchored_at,
        half_life=row.effective_half_life,
        pinned=bool(row.pinned),
        lead=lead,
        trail=trail,
        outdated=verdict.outdated if verdict else None,
        replaced_by=verdict.by if verdict else None,
        vectors=vectors,
        seal=_seal(row, vectors, embedder),
    )


def restore(memory: Memory, items: Sequence[Item]) -> dict[str, str]:
    """Put the items that have a state into an empty store. Returns each item's id by its record's."""
    engine = memory._engine
    kept = sorted(((item.stored, item) for item in items if item.stored), key=lambda pair: pair[0].seq)
    if not kept:
        return {}
    rows = [_row(item, stored, engine.now()) for stored, item in kept]
    encoder = engine.encoder()
    passages = _passages(encoder, rows, [stored for stored, _ in kept])
    unbroken = groupby(range(len(rows)), lambda place: rows[place].seq - place)
    runs = [list(places) for _, places in unbroken]
    with engine.database.write() as session:
        for tuning in (stored.tuning for stored, _ in kept if stored.tuning):
            set_tenant(session, memory._view.tenant, tuning=_restored_tuning(tuning, encoder.name))
        bucket = lock_bucket(session, memory._view.bucket)
        for places in runs:
            run = slice(places[0], places[-1] + 1)
            grow_bucket(session, bucket, max(0, rows[run.start].seq - bucket.size))
            store_rows(session, bucket, encoder, rows[run], passages[run], None)
        ids: dict[int | None, str] = {row.seq: row.id for row in rows}
        for stored in (stored for stored, _ in kept if stored.outdated is not None):
            action = status.VERDICTS[bool(stored.outdated)]
            audit(session, bucket, stored.seq, action, 0, cause=ids.get(stored.replaced_by))
    return {row.id: item.id for row, (_, item) in zip(rows, kept, strict=True)}


def _passages(encoder: Encoder, rows: Sequence[Row], states: Sequence[Stored]) -> list[list[Passage]]:
    """With the store's own vectors, unless the text or the embedder has changed."""
    passages, stale = encode_rows(load_encoder("none"), rows), []
    for place, (row, stored) in enumerate(zip(rows, states, strict=True)):
        if stored.seal == _seal(row, stored.vectors, encoder.name) and len(stored.vectors) == len(
            passages[place]
        ):
            passages[place] = [
                Passage(passage.facts, passage.terms, *map(b64decode, parts))
                for passage, parts in zip(passages[place], stored.vectors, strict=True)
            ]
        else:
            stale.append(place)
    for place, encoded in zip(stale, encode_rows(encoder, [rows[place] for place in stale]), strict=True):
        passages[place] = encoded
    return passages


def _row(item: Item, stored: Stored, now: int) -> Row:
    return Row(
        text=stored.lead + item.text.strip() + stored.trail,
        type=item.type or "semantic",
        project=item.project or "",
        at=to_micros(item.at, "at") if item.at else now,
        sensitivity=level(item.sensitivity),
        key=item.key,
        tags=list(item.tags),
        thread=item.thread,
        role=item.role,
        speaker=item.speaker,
        seq=stored.seq,
        previous=stored.previous,
        session=stored.session,
        feedback=stored.feedback,
        anchored_at=stored.anchored_at,
        half_life=stored.half_life,
        pinned=int(stored.pinned),
    )
