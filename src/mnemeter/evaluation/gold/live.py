"""A live store, only ever read: its current memories, and itself as a system under test."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mnemeter import ALL, Context, Hit, Memory, Record
from mnemeter.api.hosting import Location, embedder_of, is_server, resolve_location
from mnemeter.api.stored_state import Stored, read_states, read_tuning
from mnemeter.evaluation.datasets.dataset import Dataset, Item, Query
from mnemeter.evaluation.gold.gold_list import BUCKET_FIELDS
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.llm.endpoint import ENDPOINT_PREFIX
from mnemeter.model import limits
from mnemeter.model.errors import NotFound, StoreError
from mnemeter.model.queries import Label, LoggedRecall
from mnemeter.model.scope import BucketName


class LiveStore:
    """A server gives only what its verbs do: no embedder, states or tuning, and it keeps its own time."""

    def __init__(self, location: str) -> None:
        self._asked_at: datetime | None = None
        self.served = is_server(location)
        self._memory = (
            Memory(location)
            if self.served
            else Memory(location, clock=lambda: self._asked_at or datetime.now(UTC), count_recalls=False)
        )
        self._records: dict[BucketName, dict[str, Record]] = {}
        self._homes: dict[str, BucketName] = {}
        self._read_at: dict[BucketName, datetime] = {}

    def close(self) -> None:
        self._memory.close()

    @property
    def embedder(self) -> str | None:
        """Without an endpoint's address, which may be private."""
        name = None if self.served else embedder_of(self._memory)
        return name.partition("@")[0] if name and name.startswith(ENDPOINT_PREFIX) else name

    def states(self, bucket: BucketName, *, vectors: bool) -> dict[str, Stored]:
        return {} if self.served else read_states(self._memory, bucket, self.records(bucket), vectors=vectors)

    def tuning(self, bucket: BucketName) -> str | None:
        return None if self.served else read_tuning(self._memory, bucket[0])

    def records(self, bucket: BucketName) -> dict[str, Record]:
        """Current records by id, first written first. Read once, so that every system gets the same."""
        if bucket not in self._records:
            view = self._view(bucket).scope(project=ALL)
            now = datetime.now(UTC)
            found = list(_every(view.list))
            self._records[bucket] = {record.id: record for record in reversed(found)}
            self._read_at[bucket] = max([now, *(record.created_at for record in found)])
            self._homes.update(dict.fromkeys(self._records[bucket], bucket))
        return self._records[bucket]

    def labels(self, scope: Mapping[str, Any], all_users: bool) -> Iterator[Label]:
        """Latest first, and of every project unless `scope` names one."""
        return _every(self._memory.scope(**{"project": ALL, **scope}).labels, all_users=all_users)

    def recall_log(self, scope: Mapping[str, Any], all_users: bool) -> Iterator[LoggedRecall]:
        return _every(self._memory.scope(**{"project": ALL, **scope}).recall_log, all_users=all_users)

    def current(self, bucket: BucketName, record_id: str) -> Record | None:
        """The record itself, or else the current version of it."""
        records = self.records(bucket)
        if record_id in records:
            return records[record_id]
        if len(record_id.encode()) > limits.NAME_BYTES or not record_id.isprintable():
            return None
        try:
            versions = self._view(bucket).scope(project=ALL).history(record_id)
        except NotFound:
            return None
        return next((records[version.id] for version in reversed(versions) if version.id in records), None)

    def recall(self, known_id: str, query: Query, k: int, min_score: float | None = None) -> list[Hit]:
        """Ask the bucket that holds `known_id`, as it stood when `records` read it.

        The time of asking must not decide what is in force, or this would search other memories than a copy.
        """
        bucket = self._homes[known_id]
        project = query.trust.projects[0] if query.trust.projects else ALL
        view = self._view(bucket).scope(project=project, max_sensitivity=query.trust.max_sensitivity)
        self._asked_at, depth = query.asked_at, min(k, limits.K)
        try:
            while True:
                hits = view.recall(query.text, k=depth, as_of=self._read_at[bucket], min_score=min_score)
                found = [hit for hit in hits if hit.id in self._records[bucket]]
                if len(found) >= k or len(hits) < depth or depth == limits.K:
                    return found[:k]
                depth = min(2 * depth, limits.K)
        finally:
            self._asked_at = None

    def context(self, known_id: str, query: Query, budget: int) -> Context:
        """What the bucket that holds `known_id` would put in a prompt now."""
        project = query.trust.projects[0] if query.trust.projects else ALL
        view = self._view(self._homes[known_id])
        return view.scope(project=project, max_sensitivity=query.trust.max_sensitivity).load_context(
            query.text, budget=budget
        )

    def adapt(self, systems: Sequence[SystemSpec], dataset: Dataset) -> list[SystemSpec]:
        """`systems`, with this store in the place of the one named mnemeter."""
        record_ids = {key: id for haystack in dataset.haystacks() for key, id in haystack.source_ids.items()}
        config = {"store": "live, only read", "embedder": "the store's own"}
        return [
            replace(
                spec,
                make=lambda: _LiveSystem(self, record_ids),
                config=config,
                source=None,
                timed=("search",),
            )
            if spec.name == "mnemeter"
            else spec
            for spec in systems
        ]

    def _view(self, bucket: BucketName) -> Memory:
        scope: dict[str, Any] = {name: part for name, part in zip(BUCKET_FIELDS, bucket, strict=True) if part}
        return self._memory.scope(**scope)


def _every(verb: Callable[..., Any], **options: bool) -> Iterator[Any]:
    yield from (page := verb(limit=limits.K, **options))
    while page.cursor:
        yield from (page := verb(limit=limits.K, cursor=page.cursor, **options))


class _LiveSystem:
    min_score: float | None = None

    def __init__(self, store: LiveStore, record_ids: dict[str, str]) -> None:
        self._store = store
        self._record_ids = record_ids
        self._item_ids: dict[str, str] = {}
        self._hits: list[Hit] = []
        self._after_the_last: datetime | None = None

    def add(self, items: Sequence[Item]) -> None:
        """The store holds them already."""
        self._item_ids = {self._record_ids[item.id]: item.id for item in items}
        # The clock that a frozen copy gets, so that runs repeat.
        times = (item.at + timedelta(seconds=1) for item in items if item.at)
        self._after_the_last = max(times, default=None)

    def search(self, query: str, k: int) -> list[str]:
        return self.search_query(Query(query), k)

    def search_query(self, query: Query, k: int) -> list[str]:
        if not self._item_ids:
            return []
        timed = replace(query, asked_at=query.asked_at or self._after_the_last)
        self._hits = self._store.recall(next(iter(self._item_ids)), timed, k, self.min_score)
        return [self._item_ids[hit.id] for hit in self._hits]

    def context_text(self, query: Query, budget: int) -> str:
        return self._store.context(next(iter(self._item_ids)), query, budget).text if self._item_ids else ""

    def top_score(self) -> float:
        return self._hits[0].score if self._hits else 0.0


@contextmanager
def open_store(db: Location) -> Iterator[LiveStore]:
    location = resolve_location(db)
    file = Path(location).expanduser()
    # Opening a missing or empty file would make a store of it.
    if "://" not in location and not (file.is_file() and file.stat().st_size):
        raise StoreError(f"There is no store at {location}. Check --db.")
    store = LiveStore(location)
    try:
        yield store
    finally:
        store.close()
