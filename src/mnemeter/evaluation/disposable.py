"""Stores that last for one block, so that no check touches a user's data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from mnemeter import Memory


@contextmanager
def disposable_store(*, embedder: str, clock: Callable[[], datetime] | None = None) -> Iterator[Memory]:
    """An empty store, deleted afterwards. It is a real file, so locking works as it does in use."""
    with (
        TemporaryDirectory(prefix="mnemeter-check-", ignore_cleanup_errors=True) as folder,
        Memory(Path(folder) / "memory.db", embedder=embedder, clock=clock) as memory,
    ):
        yield memory
