"""The PostgreSQL backend: one schema, shared by any number of processes and machines.

Writers to different buckets run side by side; `lock_bucket` orders those within one. Nothing outlasts
a transaction on the server, since behind a pooler such as PgBouncer the next may run in another session.
"""

from __future__ import annotations

import re
import secrets
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import NumericBinaryLoader
from psycopg_pool import ConnectionPool, PoolTimeout

from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.store import postgres_schema, schema
from mnemeter.store.database import BRIEF_WAIT_MS, CLOSED, Clause, Session
from mnemeter.store.postgres_url import MALFORMED, PostgresUrl, parse_url

Connection = psycopg.Connection[Any]

_POOL_SIZE = 8
_WAIT_SECONDS = 120
_RETRY_SECONDS = 1.0
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement must see what the last holder of a lock committed.
_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
_REMEDIES = {
    "25006": "the server is read-only; connect to the primary",
    "40P01": "two writers blocked each other and this one was undone; try again",
    "42501": "grant this role the right, or have an administrator create the schema for it",
    "42P01": "the store's tables are gone; restore them from a backup",
    "53100": "the server's disk is full; free some space and try again",
    "55P03": "another process has held a lock for too long; stop it or try again",
}
_UNREACHABLE = "check that the server is running, and the URL's host, port, database, user and password"
_LOST = "the connection was lost, so a write under way is stored whole or not at all; try again"


class _PlainNumbers(NumericBinaryLoader):
    """The sum of a BIGINT column is a NUMERIC, which would arrive as a Decimal."""

    def load(self, data: Buffer) -> Any:
        number = super().load(data)
        return int(number) if number == int(number) else float(number)


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    """`?` becomes `$1`, `$2`…, except within quotes."""
    numbers = count(1)
    return re.sub(r"""'[^']*'|"[^"]*"|(\?)""", lambda m: f"${next(numbers)}" if m[1] else m[0], sql)


def _bound(parameters: Sequence[Any]) -> list[Any]:
    return [int(value) if isinstance(value, bool) else value for value in parameters]


class _PostgresSession:
    def __init__(self, connection: Connection) -> None:
        self._cursor = psycopg.RawCursor(connection)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._cursor.execute(_numbered(sql), _bound(parameters), binary=True).fetchall()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        return self._cursor.execute(_numbered(sql), _bound(parameters)).rowcount

    def run_many(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        if bound := [_bound(values) for values in parameters]:
            self._cursor.executemany(_numbered(sql), bound)

    def among(self, column: str, values: Sequence[int] | Sequence[str]) -> Clause:
        if values and isinstance(values[0], str):
            return f"{column} = ANY(?)", [list(values)]
        # A literal takes the column's type, and is much quicker to make than an adapted list.
        return f"{column} = ANY(?)", ["{" + ",".join(map(str, values)) + "}"]


class _Pool:
    """Opened when first needed, and again after a fork.

    A child that merely held a copy of a connection would keep its locks alive if the parent were killed.
    """

    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._pool: ConnectionPool[Connection] | None = None
        self.closed = False

    def opened(self) -> ConnectionPool[Connection]:
        with self._lock:
            if self.closed:
                raise StoreError(CLOSED)
            if self._pool is None:
                self._pool = ConnectionPool(
                    kwargs=_options(self._url),
                    configure=_configure,
                    min_size=0,
                    max_size=_POOL_SIZE,
                    reconnect_timeout=_RETRY_SECONDS,
                    num_workers=1,
                    open=True,
                )
            return self._pool

    def disconnect(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()


class PostgresDatabase:
    def __init__(self, location: str) -> None:
        self._url = parse_url(location)
        self.location = str(self._url)
        self._lock_keys = f"{postgres_schema.LOCK_SPACE}, {zlib.crc32(self._url.schema.encode()) >> 1 or 1}"
        self._pool = _Pool(self._url)
        self._release = forks.disconnect_before(self, self._pool)
        self._prepare()

    def read(self) -> AbstractContextManager[Session]:
        return self._transaction(self._begin(_READ))

    def write(self, *, wait: bool = True, alone: bool = False) -> AbstractContextManager[Session]:
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        return self._transaction(f"{self._begin(_WRITE, wait=wait)}; SELECT {lock}({self._lock_keys})")

    def erase(self) -> AbstractContextManager[Session]:
        """Dead rows, the log and backups are the server's to clear."""
        return self.write()

    def close(self) -> None:
        self._pool.closed = True
        self._release()

    def _begin(self, begin: str, *, wait: bool = True) -> str:
        # Unless it is named last, temporary tables that another client left in the session come first.
        return (
            f'{begin}; SET LOCAL search_path = "{self._url.schema}", pg_temp; SET LOCAL jit = off; '
            f"SET LOCAL lock_timeout = {_WAIT_SECONDS * 1000 if wait else BRIEF_WAIT_MS}"
        )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        with forks.held_off(), _explaining(self._url):
            pool = self._pool.opened()
            connection = self._begun(pool, begin)
            try:
                yield _PostgresSession(connection)
                if connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                    raise StoreError(f"A statement failed on {self.location}; nothing was changed.")
                connection.commit()
            finally:
                _give_back(pool, connection)

    def _begun(self, pool: ConnectionPool[Connection], begin: str) -> Connection:
        """BEGIN doubles as the test of a pooled connection, which a restart may have cut."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                connection = pool.getconn(_RETRY_SECONDS)
            except PoolTimeout:
                _connect(self._url).close()  # says why, if the pool is not merely busy
                continue
            try:
                connection.execute(begin)
            except BaseException as error:
                stale = isinstance(error, psycopg.Error) and connection.broken
                _give_back(pool, connection)
                if not stale:
                    raise
            else:
                return connection
        raise StoreError(f"No connection to {self.location} came free in {_WAIT_SECONDS} s; try again.")

    def _prepare(self) -> None:
        with forks.held_off(), _explaining(self._url), _connect(self._url) as connection:
            _configure(connection)
            connection.execute(self._begin(_WRITE))  # leaving the block commits, or rolls back
            session = _PostgresSession(connection)
            if postgres_schema.stored_version(session, self._url) < len(schema.MIGRATIONS):
                postgres_schema.upgrade(session, self._url)


@contextmanager
def temporary_schema(location: str) -> Iterator[str]:
    """The URL of a new schema in the same database, which is dropped afterwards."""
    url, name = parse_url(location), f"mnemeter_tmp_{secrets.token_hex(8)}"
    _connect(url).close()
    try:
        yield url.in_schema(name)
    finally:
        with _explaining(url), _connect(url) as connection:
            connection.execute(f'DROP SCHEMA IF EXISTS "{name}" CASCADE')


def _options(url: PostgresUrl) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url.for_libpq)
    except (psycopg.Error, UnicodeError):
        raise InvalidInput(MALFORMED) from None  # libpq's message may quote the password
    defaults = {"connect_timeout": 10, "fallback_application_name": "mnemeter"}
    # A prepared statement belongs to a session.
    return {**defaults, **given, "client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}


def _connect(url: PostgresUrl) -> Connection:
    try:
        return psycopg.connect(**_options(url))
    except psycopg.Error as error:
        raise _explained(url, error, _UNREACHABLE) from None


def _configure(connection: Connection) -> None:
    connection.adapters.register_loader("numeric", _PlainNumbers)


def _give_back(pool: ConnectionPool[Connection], connection: Connection) -> None:
    with suppress(psycopg.Error):  # must not mask the failure that brought us here
        connection.rollback()
    pool.putconn(connection)


@contextmanager
def _explaining(url: PostgresUrl) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        state = error.sqlstate or "08"
        lost = isinstance(error, psycopg.OperationalError) and state.startswith(("08", "57P"))
        lost |= error.diag.severity_nonlocalized == "PANIC"  # the commit may have reached the log
        raise _explained(
            url, error, _LOST if lost else _REMEDIES.get(state, "nothing was changed")
        ) from error


def _explained(url: PostgresUrl, error: psycopg.Error, remedy: str) -> StoreError:
    cause = str(error).partition("\n")[0]  # later lines may quote a row
    return StoreError(f"Cannot use {url} ({cause}): {remedy}.")
