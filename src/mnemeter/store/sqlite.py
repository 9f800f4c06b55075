"""The SQLite backend: one file in write-ahead mode, shared by any number of threads and processes."""

from __future__ import annotations

import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from mnemeter.model import forks
from mnemeter.model.errors import StoreError
from mnemeter.store import schema
from mnemeter.store.database import BRIEF_WAIT_MS, Clause, Session
from mnemeter.store.sqlite_connections import (
    IN_MEMORY,
    LOCK_WAIT_SECONDS,
    SqlitePool,
    file_uri,
    waiting_at_most,
)
from mnemeter.store.sqlite_drivers import Driver, driver_for

APPLICATION_ID = 0x6D6E656D  # "mnem"
_OLDEST_SQLITE = (3, 35)
PAGE_BYTES = 16384  # a turn's row is about 2 KB, and would leave half of a 4 KB page empty
_SCRUB_WAIT_SECONDS = 5.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5.0, 600.0
_ROOM_TO_SCRUB = (
    "free space of the store's size both beside it and in the temporary folder (SQLITE_TMPDIR names another)"
)
_REMEDIES = {
    "SQLITE_BUSY": "another process has held the write lock for too long; stop it or try again",
    "SQLITE_FULL": "the disk is full; free some space and try again",
    "SQLITE_IOERR": "the disk failed or is full; check it and try again",
    "SQLITE_READONLY": "the file or its folder is read-only; make both writable, or use a copy",
    "SQLITE_CANTOPEN": "check that the path is a file, and that you may write to it and its folder",
    "SQLITE_CORRUPT": "the file is damaged or cut short; restore it from a backup",
}


class _SqliteSession:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.deleted = False

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        rows = self._connection.execute(sql, parameters).fetchall()
        self._note(sql, len(rows))
        return rows

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        count = self._connection.execute(sql, parameters).rowcount
        self._note(sql, count)
        return count

    def run_many(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        self._note(sql, self._connection.executemany(sql, parameters).rowcount)

    def _note(self, sql: str, count: int) -> None:
        if count > 0 and sql.lstrip().startswith("DELETE"):
            self.deleted = True

    def among(self, column: str, values: Sequence[int] | Sequence[str]) -> Clause:
        return f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(values, ensure_ascii=False)]


class SqliteDatabase:
    def __init__(self, location: str, key: str | None = None) -> None:
        self._driver = driver_for(None if location == IN_MEMORY else key)
        if not self._driver.encrypted and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"mnemeter needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. Upgrade "
                "the system's SQLite, use a Python that brings its own (from uv or conda), or use PostgreSQL."
            )
        self._in_memory = location == IN_MEMORY
        self.location = location if self._in_memory else str(Path(location).expanduser().absolute())
        self._pool = SqlitePool(self.location, self._driver)
        self._release = forks.disconnect_before(self, self._pool)
        # Threads queue here instead of polling SQLite's lock. In memory, readers share it too.
        self._turn = threading.RLock()
        self._scrub_pause = self._next_scrub = 0.0
        try:
            with forks.held_off():
                self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        with (
            self._connection(in_turn=self._in_memory) as connection,
            _transaction(connection, "BEGIN") as session,
        ):
            yield session

    @contextmanager
    def write(self, *, wait: bool = True, alone: bool = False) -> Iterator[Session]:
        """A writer is always alone here."""
        with self._connection() as connection:
            with (
                nullcontext() if wait else waiting_at_most(connection, BRIEF_WAIT_MS),
                _transaction(connection, "BEGIN IMMEDIATE") as session,
            ):
                yield session
                pending = session.rows("SELECT scrubs_pending FROM settings")[0][0]
            if pending and time.monotonic() >= self._next_scrub:
                # This write is committed; a scrub that still cannot finish waits for a later one.
                with suppress(self._driver.Error, OSError):
                    if self._has_room_to_scrub(connection):
                        self._scrub(connection, pending, wait=0)

    @contextmanager
    def erase(self) -> Iterator[Session]:
        with self._connection() as connection:
            with _transaction(connection, "BEGIN IMMEDIATE") as session:
                yield session
                if session.deleted:
                    session.run("UPDATE settings SET scrubs_pending = scrubs_pending + 1")
                pending = session.rows("SELECT scrubs_pending FROM settings")[0][0]
            try:
                done = not pending or self._scrub(connection, pending, wait=_SCRUB_WAIT_SECONDS)
                cause = "another connection is in the middle of a long read"
            except self._driver.Error as error:
                done, cause = False, f"{error}. It needs {_ROOM_TO_SCRUB}"
            if not done:
                raise StoreError(
                    f"The erasure is committed, but scrubbing it from {self.location} is pending: {cause}. "
                    "A later write finishes it."
                )

    def close(self) -> None:
        with suppress(StoreError), forks.held_off(), self._turn:
            self._pool.closed = True
            self._release()

    @contextmanager
    def _connection(self, *, in_turn: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            with (
                forks.held_off(),
                self._turn if in_turn else nullcontext(),
                self._pool.connection() as connection,
            ):
                yield connection
        except self._driver.Error as error:
            raise self._explained(error) from error

    def _scrub(self, connection: sqlite3.Connection, pending: int, *, wait: float) -> bool:
        """Remove the last copies of deleted rows from the file and its log."""
        try:
            if not _empty_log(connection, wait):
                return False
            try:
                # secure_delete zeroes a row where it lies, but not copies that page splits left behind.
                connection.execute("VACUUM")
            finally:  # a failed rewrite must give back the room that it took, too
                done = _empty_log(connection, wait)
        except self._driver.Error:
            self._pause_scrubs()
            raise
        if not done:
            self._pause_scrubs()
            return False
        connection.execute("UPDATE settings SET scrubs_pending = 0 WHERE scrubs_pending = ?", [pending])
        self._scrub_pause = self._next_scrub = 0.0
        return True

    def _pause_scrubs(self) -> None:
        """A rewrite that fails costs as much as one that works, so writes try again ever more rarely."""
        self._scrub_pause = min(2 * self._scrub_pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        self._next_scrub = time.monotonic() + self._scrub_pause

    def _has_room_to_scrub(self, connection: sqlite3.Connection) -> bool:
        """Spares a new process, which knows of no earlier failure, from filling the disk to find out."""
        (needed,) = connection.execute(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        return bool(shutil.disk_usage(Path(self.location).parent).free >= needed)

    def _explained(self, error: sqlite3.Error) -> StoreError:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if code == "SQLITE_NOTADB":
            return self._driver.unreadable(self.location)
        remedy = _REMEDIES.get(code, "nothing was changed")
        return StoreError(f"Cannot use {self.location} ({error}): {remedy}.")

    def _prepare(self) -> None:
        if not self._in_memory:
            self._create_or_vet_file()
        with self._connection() as connection:
            if self._version(connection) == len(schema.MIGRATIONS):
                return
            if (
                not self._driver.encrypted
            ):  # SQLCipher decrypts whole pages, and its tools expect its own size
                connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            _enable_wal(connection, self._driver)
            with _transaction(connection, "BEGIN IMMEDIATE") as session:
                version = schema.migrate(session, self._version(connection))
                session.run(f"PRAGMA application_id = {APPLICATION_ID}")
                session.run(f"PRAGMA user_version = {version}")

    def _create_or_vet_file(self) -> None:
        path = Path(self.location)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            if path.stat().st_size == 1:  # SQLite takes a one-byte file for an empty database
                raise self._foreign()
            quiet = not any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
            if (
                quiet
                and not self._driver.encrypted
                and path.stat().st_size % PAGE_BYTES
                and self._is_ours(path)
            ):
                # SQLite would read the missing end of the last page as zeros.
                raise StoreError(f"Cannot use {path}: {_REMEDIES['SQLITE_CORRUPT']}.")
            if Path(f"{path}-wal").exists():
                # Closing a writable connection would fold a foreign file's log into it.
                probe = self._driver.connect(path, f"{file_uri(path)}?mode=ro", timeout=LOCK_WAIT_SECONDS)
                try:
                    self._version(probe)
                finally:
                    probe.close()
        except OSError as error:
            raise StoreError(f"Cannot create {path} ({error.strerror}); choose a writable path.") from error
        except self._driver.Error as error:
            raise self._explained(error) from error

    def _is_ours(self, path: Path) -> bool:
        with closing(sqlite3.connect(f"{file_uri(path)}?immutable=1", uri=True)) as probe:
            return bool(probe.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise self._foreign()
        schema.refuse_newer(version, self.location)
        return int(version)

    def _foreign(self) -> StoreError:
        return StoreError(
            f"{self.location} is not a mnemeter store and was not changed; choose another path."
        )


@contextmanager
def _transaction(connection: sqlite3.Connection, begin: str) -> Iterator[_SqliteSession]:
    try:
        connection.execute(begin)
        yield _SqliteSession(connection)
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            with suppress(connection.Error):  # must not mask the failure that brought us here
                connection.execute("ROLLBACK")


def _enable_wal(connection: sqlite3.Connection, driver: Driver) -> None:
    """Changing the journal mode ignores the busy timeout, so processes starting together retry."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except driver.Error as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _empty_log(connection: sqlite3.Connection, wait: float) -> bool:
    deadline = time.monotonic() + wait
    with waiting_at_most(connection, int(wait * 1000)):
        # Another connection's checkpoint makes this one return busy at once, whatever the timeout.
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        return True
