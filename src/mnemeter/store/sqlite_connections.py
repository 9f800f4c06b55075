"""The connections that one process holds to a SQLite store."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import prod
from pathlib import Path, PurePath
from urllib.parse import quote
from weakref import WeakValueDictionary

from mnemeter.model import forks
from mnemeter.model.errors import StoreError
from mnemeter.store.database import CLOSED
from mnemeter.store.sqlite_drivers import Driver, not_encrypted

IN_MEMORY = ":memory:"
LOCK_WAIT_SECONDS = 120.0
_MAPPED_BYTES = 512 * 1024 * 1024
_SETTINGS = (
    "synchronous = FULL",
    "secure_delete = ON",
    "journal_size_limit = 33554432",
    "cache_size = -8192",
)


_POOLS: WeakValueDictionary[int, SqlitePool] = WeakValueDictionary()


def open_pools(location: str) -> list[SqlitePool]:
    file = os.path.realpath(location)
    return [pool for held in _POOLS.valuerefs() if (pool := held()) and pool.file == file and not pool.closed]


class SqlitePool:
    def __init__(self, location: str, driver: Driver) -> None:
        self._location, self.file, self.driver = location, os.path.realpath(location), driver
        self._idle: list[sqlite3.Connection] = []
        self.closed = False
        # Each library tracks only its own locks, so one that closed the file would drop the other's.
        if any(pool.driver.encrypted != driver.encrypted for pool in open_pools(location)):
            raise not_encrypted(location) if driver.encrypted else driver.unreadable(location)
        _POOLS[id(self)] = self

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Borrow one, inside `forks.held_off()`."""
        if self.closed:
            raise StoreError(CLOSED)
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            yield connection
        finally:
            self._idle.append(connection)
            if self.closed:
                self.disconnect()

    def disconnect(self) -> None:
        """SQLite notes a file's locks once for the whole process, and a fork copies the note, not the locks.

        With one connection inherited, even a child's new ones would take no real lock.
        """
        if self.closed or self._location != IN_MEMORY:
            with suppress(IndexError):
                while True:
                    self._idle.pop().close()

    def _connect(self) -> sqlite3.Connection:
        identity = self._identity()
        connection = self.driver.connect(
            self._location, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            for setting in _SETTINGS:
                connection.execute(f"PRAGMA {setting}")
            # Mapped pages spare a copy, but count as the process's memory, and Windows cannot shrink them.
            size = prod(int(connection.execute(f"PRAGMA page_{n}").fetchone()[0]) for n in ("count", "size"))
            if os.name == "posix" and _MAPPED_BYTES // 64 < size < _MAPPED_BYTES:
                connection.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")
            # The settings waited for any `rekey`. A write to the file that it replaced would be lost.
            if self._identity() != identity:
                raise StoreError(f"{self._location} was replaced while it was being opened; try again.")
        except BaseException:
            connection.close()
            raise
        return connection

    def _identity(self) -> int | None:
        with suppress(OSError):
            return Path(self._location).stat().st_ino
        return None


def file_uri(path: PurePath) -> str:
    """An absolute path for SQLite, which refuses the `file://server/share` that `as_uri` makes of UNC."""
    slashed = path.as_posix()
    return f"file://{'' if slashed.startswith('/') else '/'}{quote(os.fsencode(slashed), safe='/:')}"


@contextmanager
def waiting_at_most(connection: sqlite3.Connection, milliseconds: int) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {int(LOCK_WAIT_SECONDS * 1000)}")


@forks.held_off()
def copy_store(source: Path, target: Path, driver: Driver) -> int:
    """Copy one moment of a store, and return the number of records."""
    with closing(driver.connect(source, timeout=120)) as live, closing(driver.connect(target)) as copy:
        live.backup(copy)
        if copy.execute("SELECT scrubs_pending FROM settings").fetchone()[0]:
            copy.execute("VACUUM")  # or else the copy would keep traces of erased text
        return int(copy.execute("SELECT count(*) FROM records").fetchone()[0])
