"""What a backend provides. The queries themselves are shared, and use `?` for parameters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Clause = tuple[str, list[Any]]
"""A piece of SQL and its parameters."""

BRIEF_WAIT_MS = 100
CLOSED = "This Memory is closed; open a new one."


class Session(Protocol):
    """One transaction."""

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Execute a statement and return how many rows it changed."""

    def run_many(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None: ...

    def among(self, column: str, values: Sequence[int] | Sequence[str]) -> Clause:
        """`column IN values`, for any number of values."""


class Database(Protocol):
    def read(self) -> AbstractContextManager[Session]:
        """A consistent snapshot that takes no write lock."""

    def write(self, *, wait: bool = True, alone: bool = False) -> AbstractContextManager[Session]:
        """A transaction that is durable once the block ends, and undone if it raises.

        Without `wait`, a lock held beyond `BRIEF_WAIT_MS` is a StoreError. Other buckets' writers may run
        beside it, unless it asks to be `alone`.
        """

    def erase(self) -> AbstractContextManager[Session]:
        """A write after which what it deleted is scrubbed from disk, as far as the backend can.

        Only a `DELETE` that removes a row calls for a scrub; overwriting a value does not.
        """

    def close(self) -> None: ...


def all_of(clauses: Iterable[Clause]) -> Clause:
    return _joined(" AND ", clauses)


def any_of(clauses: Iterable[Clause]) -> Clause:
    return _joined(" OR ", clauses)


def _joined(word: str, clauses: Iterable[Clause]) -> Clause:
    listed = list(clauses)
    return word.join(f"({sql})" for sql, _ in listed), [value for _, values in listed for value in values]
