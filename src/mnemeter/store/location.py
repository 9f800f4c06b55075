"""Which store a location means."""

import os
import re
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path

from mnemeter.model import forks
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.store.database import Database
from mnemeter.store.postgres_url import is_postgres
from mnemeter.store.sqlite_drivers import KEY_VARIABLE, resolve_key

Location = str | os.PathLike[str] | None

_VARIABLE = re.compile(r"\$\{[^{}]*\}|^\$[A-Za-z_][\w:]*|^%\w+%")


def resolve_location(location: Location) -> str:
    """The argument, else `MNEMETER_DB`, else one file in the per-user data folder."""
    if location is None:
        if configured := os.environ.get("MNEMETER_DB"):
            return _expanded(configured)
        from platformdirs import user_data_dir

        return str(Path(user_data_dir("mnemeter", appauthor=False)) / "memory.db")
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
        raise InvalidInput('location must be a path or ":memory:"; leave it out for the default store.')
    path = os.fsdecode(location)
    if "\0" in path:
        raise InvalidInput("location holds a NUL character, which no path can; remove it.")
    return _expanded(path)


def _expanded(location: str) -> str:
    """A client's settings go through no shell, and `${HOME}` must not become a folder's name."""
    variable = None if "://" in location else _VARIABLE.search(location)
    if variable and not os.path.lexists(location):
        raise InvalidInput(
            f"The store's path holds {variable[0]}, which nothing has filled in. "
            "Write the full path, or start it with ~ for your home folder."
        )
    return location


def is_server(location: str) -> bool:
    return location.lstrip().lower().startswith(("http://", "https://"))


def require_database(location: str) -> None:
    if is_server(location):
        raise InvalidInput(
            "This needs the database itself, not a server's address. "
            "Run it where the server runs, with the store's path or postgresql:// URL."
        )


def require_postgres_driver() -> None:
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise StoreError("PostgreSQL needs a driver: pip install 'mnemeter[postgres]'.")


def temporary_postgres(url: str) -> AbstractContextManager[str]:
    """The location of an empty store in that database, dropped afterwards."""
    from mnemeter.store.postgres import temporary_schema

    return temporary_schema(url)


@forks.held_off()  # a child would wait for ever on an import that was under way
def open_database(location: Location, encryption_key: str | None = None) -> Database:
    resolved = resolve_location(location)
    require_database(resolved)
    key = resolve_key(encryption_key)
    if is_postgres(resolved):
        if key is not None:
            raise InvalidInput(
                f"An encryption key is for SQLite only; drop encryption_key and {KEY_VARIABLE}. "
                "For PostgreSQL, encrypt its disk and its backups."
            )
        require_postgres_driver()
        from mnemeter.store.postgres import PostgresDatabase

        return PostgresDatabase(resolved)
    if "://" in resolved:
        scheme = resolved.split("://")[0]
        raise InvalidInput(
            f"Cannot open a {scheme}:// location; give the path of a file or a postgresql:// URL."
        )
    from mnemeter.store.sqlite import SqliteDatabase

    return SqliteDatabase(resolved, key)
