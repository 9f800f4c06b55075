"""A store and its gold list as one data set in mnemeter's format, to score now or to save."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from mnemeter import Record
from mnemeter.evaluation.datasets import native
from mnemeter.evaluation.datasets.builder import DROPPED, LEFT_OUT
from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.gold.gold_list import BUCKET_FIELDS, Entry
from mnemeter.evaluation.gold.live import LiveStore
from mnemeter.evaluation.gold.origins import describe_origins
from mnemeter.files.objects import Json
from mnemeter.model.record import plain
from mnemeter.model.scope import BucketName

FOLLOWED = "labels followed to a later revision"
SERVED_COPY = (
    "A server gives out its memories, but not its embedder, vectors, salience or tuned ranker, so the copy "
    "may rank differently. For an exact copy, give --db the database itself."
)


@dataclass(frozen=True, slots=True)
class Snapshot:
    dataset: Dataset
    content: bytes
    """The frozen file. It has the data set's hash, so live and frozen reports can be compared."""
    unmatched: tuple[str, ...]
    """A sentence for each label that matches nothing."""


def take_snapshot(store: LiveStore, entries: Sequence[Entry], name: str, *, vectors: bool = True) -> Snapshot:
    """Only a file needs `vectors`, which take far more room than the text."""
    counts: Counter[str] = Counter()
    unmatched: list[str] = []
    questions = []
    for entry in entries:
        found = {label: _resolve(store, entry, label) for label in entry.fields.should_return}
        missing = [label for label, record_id in found.items() if record_id is None]
        unmatched += [f"{entry.place}: {label!r} is no current memory in this scope." for label in missing]
        counts[DROPPED] += len(missing)
        counts[FOLLOWED] += sum(record_id not in (None, label) for label, record_id in found.items())
        if found and len(missing) == len(found):
            counts[LEFT_OUT] += 1
        else:
            questions.append(_question_row(entry, filter(None, found.values())))
    labelled_by = describe_origins([entry.fields for entry in entries])
    header = {"type": "dataset", "labelled_by": labelled_by, "label_counts": dict(+counts)}
    buckets = dict.fromkeys(entry.fields.bucket for entry in entries)
    memories = [
        _memory_row(bucket, record) for bucket in buckets for record in store.records(bucket).values()
    ]
    states = [
        {"type": "stored", "haystack": haystack_name(bucket), "id": id, **plain(state)}
        for bucket in buckets
        for id, state in store.states(bucket, vectors=vectors).items()
    ]
    tunings = {haystack_name(bucket): tuning for bucket in buckets if (tuning := store.tuning(bucket))}
    about_store = {"type": "store", "embedder": store.embedder, "tunings": tunings or None}
    rows = [_filled(row) for row in (header, *memories, *questions, about_store, *states)]
    content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    placed = ((f"{name}, {row['type']} {row.get('id', '')}", row) for row in rows)
    dataset = native.from_rows(placed, name, native.sha256_of_data(content))
    return Snapshot(dataset, content, tuple(unmatched))


def haystack_name(bucket: BucketName) -> str:
    parts = zip(BUCKET_FIELDS, bucket, strict=True)
    return ",".join(f"{name}={quote(part, safe='@')}" for name, part in parts if part) or "default"


def _resolve(store: LiveStore, entry: Entry, label: str) -> str | None:
    """The id of the label's current version, if the asker may see it."""
    record = store.current(entry.fields.bucket, label)
    return record.id if record and entry.fields.sees(record) else None


def _memory_row(bucket: BucketName, record: Record) -> Json:
    shared = ("id", "text", "at", "thread", "role", "speaker", "key", "sensitivity")
    return {
        "type": "memory",
        "haystack": haystack_name(bucket),
        **{name: getattr(record, name) for name in shared},
        "tags": record.tags or None,
        "project": record.scope.project,
        "memory_type": record.type,
    }


def _question_row(entry: Entry, record_ids: Iterable[str]) -> Json:
    return {
        "type": "question",
        "haystack": haystack_name(entry.fields.bucket),
        **entry.fields.model_dump(exclude={*BUCKET_FIELDS, "labelled_by", "made_from"}),
        "id": entry.id,
        "should_return": sorted(set(record_ids)),
    }


def _filled(row: Json) -> Json:
    return {name: plain(value) for name, value in row.items() if value is not None}
