"""Stores that last for one block, so that no check touches a user's data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from mnemeter import InvalidInput, Memory
from mnemeter.api.hosting import is_postgres, require_postgres_driver, temporary_postgres

_server: ContextVar[str | None] = ContextVar("server", default=None)


@contextmanager
def disposables_in(url: str | None) -> Iterator[None]:
    """Within the block, each disposable store is a schema of this PostgreSQL database. None means SQLite."""
    if url is not None:
        if not is_postgres(url):
            raise InvalidInput(
                "Here --db takes a postgresql:// URL. Leave it out for temporary SQLite files."
            )
        require_postgres_driver()
    token = _server.set(url)
    try:
        yield
    finally:
        _server.reset(token)


@contextmanager
def disposable_store(
    *, embedder: str | None, clock: Callable[[], datetime] | None = None, in_memory: bool = False
) -> Iterator[Memory]:
    """An empty store, deleted afterwards. Unless `in_memory`, locking works as it does in use."""
    with ExitStack() as stack:
        if url := _server.get():
            location = stack.enter_context(temporary_postgres(url))
        elif in_memory:
            location = ":memory:"
        else:
            folder = TemporaryDirectory(prefix="mnemeter-check-", ignore_cleanup_errors=True)
            location = str(Path(stack.enter_context(folder)) / "memory.db")
        yield stack.enter_context(Memory(location, embedder=embedder, clock=clock))
