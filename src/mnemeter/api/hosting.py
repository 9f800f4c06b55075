"""What the server, the integrations and the harness need of a `Memory` beyond its verbs.

They come through here and touch no private attribute. None of it is public API.
"""

from __future__ import annotations

from typing import TypeVar

from mnemeter.api.memory import Memory, Scoped
from mnemeter.context.projects import as_stored
from mnemeter.engine.lookup import readable
from mnemeter.model.scope import View
from mnemeter.recall.changes import Replacement, changes
from mnemeter.recall.ranking.ranker import shipped
from mnemeter.store import totals
from mnemeter.store.database import Database
from mnemeter.store.location import (
    Location,
    is_server,
    require_postgres_driver,
    resolve_location,
    temporary_postgres,
)
from mnemeter.store.postgres_url import is_postgres
from mnemeter.store.settings import read_settings

__all__ = [
    "Location",
    "is_postgres",
    "is_server",
    "require_postgres_driver",
    "resolve_location",
    "temporary_postgres",
]

_Store = TypeVar("_Store", bound=Scoped)


def view_of(memory: Scoped) -> View:
    return memory._view


def viewing(memory: _Store, view: View) -> _Store:
    """The same store through `view`, which may be wider: the caller answers for the rights."""
    return memory._viewing(view)


def database_of(memory: Memory) -> Database:
    """For the server's own tables, in `store.api_keys` and `store.service`."""
    return memory._engine.database


def time_of(memory: Memory) -> int:
    return memory._engine.now()


def location_of(memory: Memory) -> str:
    return memory._location


def can_extract(memory: Memory) -> bool:
    return bool(memory._engine.extractor)


def embedder_of(memory: Memory) -> str | None:
    """The embedder that the store was built with. Raises a StoreError if the store cannot be read."""
    with memory._engine.database.read() as session:
        return read_settings(session).embedder


def is_by_words(memory: Memory) -> bool:
    """Whether it searches with no model of meaning. A server is taken to have one."""
    return memory._client is None and embedder_of(memory) in ("hashing", "none")


def feedback_count(memory: Memory, id: str) -> int:
    """A record's `access_count`, as in `metrics`."""
    with memory._engine.database.read() as session:
        bucket, row = readable(session, memory._view, id)
        return totals.feedback(session, bucket, row.seq)


def changes_in(memory: Memory, ids: object = None) -> list[Replacement]:
    return changes(memory._engine, memory._indexes, memory._view, ids)


def instructions_as_stored(memory: Memory, text: str) -> str:
    return as_stored(memory._engine, text)


def ranker_fitted_on() -> list[dict[str, str]]:
    """The `name` and `sha256` of each data set behind the shipped weights."""
    return list(shipped()["fitted_on"])
