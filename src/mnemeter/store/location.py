"""Which store a location means."""

import os
from pathlib import Path

from mnemeter.model.errors import InvalidInput
from mnemeter.store.database import Database

Location = str | os.PathLike[str] | None


def resolve_location(location: Location) -> str:
    """The argument, else `MNEMETER_DB`, else one file in the per-user data folder."""
    if location is None:
        if configured := os.environ.get("MNEMETER_DB"):
            return configured
        from platformdirs import user_data_dir

        return str(Path(user_data_dir("mnemeter", appauthor=False)) / "memory.db")
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
        raise InvalidInput('location must be a path or ":memory:"; leave it out for the default store.')
    path = os.fsdecode(location)
    if "\0" in path:
        raise InvalidInput("location holds a NUL character, which no path can; remove it.")
    return path


def open_database(location: Location) -> Database:
    resolved = resolve_location(location)
    if "://" in resolved:
        raise InvalidInput(f"Cannot open a {resolved.split('://')[0]}:// location; give the path of a file.")
    from mnemeter.store.sqlite import SqliteDatabase

    return SqliteDatabase(resolved)
