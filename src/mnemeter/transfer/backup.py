"""Copying a SQLite store while it is in use."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.store.location import Location, open_database, resolve_location
from mnemeter.store.sqlite_connections import copy_store
from mnemeter.store.sqlite_drivers import driver_for, resolve_key


def backup(path: str | Path, location: Location = None, *, encryption_key: str | None = None) -> int:
    """Copy one moment of the store to a new file with the same key, and return its number of records."""
    source, target = resolve_location(location), Path(path).expanduser()
    if "://" in source:
        raise InvalidInput("backup copies SQLite files. For PostgreSQL, use pg_dump or `mnemeter export`.")
    if not Path(source).expanduser().is_file():
        raise StoreError(f"There is no store file at {source}; check the location.")
    # A log left by an earlier file of that name would be replayed into the copy.
    for taken in (target, Path(f"{target}-wal")):
        if os.path.lexists(taken):
            raise InvalidInput(f"{taken} exists, and a backup never overwrites; choose another name.")
    open_database(source, encryption_key).close()  # refuses a file that is not a store
    driver = driver_for(resolve_key(encryption_key))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
            partial = Path(folder, "store")
            partial.touch(mode=0o600)
            count = copy_store(Path(source).expanduser(), partial, driver)
            target.touch(mode=0o600, exist_ok=False)  # claims the name against another backup
            partial.replace(target)
            return count
    except (OSError, driver.Error) as error:
        raise StoreError(
            f"Cannot back up to {target} ({error}); check the folder, the free space there and in the "
            "temporary folder, and `mnemeter doctor`."
        ) from error
