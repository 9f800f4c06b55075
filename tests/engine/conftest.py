"""The conformance tests reach a store only through these fixtures; override `store` for another."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from mnemeter import Memory


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store" / "memory.db"


@pytest.fixture
def store(path):
    return path


@pytest.fixture
def open_memory(store, clock):
    """Opens the test's one store, as often as it is called."""
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(
            Memory(store, **{"embedder": "hashing", "clock": clock} | options)
        )


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def seen():
    """The sorted texts that a view holds, once `list` and `recall` agree on them. Each must say "note"."""

    def texts(view, **filters):
        listed = sorted(record.text for record in view.list(limit=10_000, **filters).items)
        assert sorted(hit.record.text for hit in view.recall("note", k=10_000, **filters)) == listed
        return listed

    return texts
