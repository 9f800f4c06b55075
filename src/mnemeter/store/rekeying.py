"""Encrypting a store, decrypting it, or changing its key: a checked copy takes its place in one rename."""

from __future__ import annotations

import os
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from mnemeter.model import forks
from mnemeter.model.errors import StoreError, WrongKey
from mnemeter.store.sqlite import PAGE_BYTES, SqliteDatabase
from mnemeter.store.sqlite_connections import open_pools
from mnemeter.store.sqlite_drivers import Cipher

_WAIT_SECONDS = 2.0
_IN_USE = "is in use, and was not changed; stop every server and program that has it open, then try again"


@forks.held_off()
def rekey(path: Path, key: str | None, new_key: str | None) -> bool:
    """No `new_key` decrypts. False if the store was already so, as after a run that was killed at its end."""
    path, target = path.expanduser().resolve(), Cipher(new_key)
    if open_pools(str(path)):
        raise StoreError(f"{path} {_IN_USE}.")
    if (current := _key_that_opens(path, [new_key, None, key])) == new_key:
        _remove(_partial(path))  # a killed decryption may have left plain text
        return False
    try:
        with closing(Cipher(current).connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as live:
            _replace(live, path, target)
    except (OSError, target.Error) as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise StoreError(f"{path} {_IN_USE}.") from error
        raise StoreError(
            f"Cannot rewrite {path} ({error}). Check that its folder is writable and has room for a copy, "
            "and run `mnemeter doctor`."
        ) from error
    return True


def _key_that_opens(path: Path, keys: list[str | None]) -> str | None:
    """If none does, the error is about the last."""
    for key in keys[:-1]:
        with suppress(WrongKey):
            SqliteDatabase(str(path), key).close()
            return key
    SqliteDatabase(str(path), keys[-1]).close()
    return keys[-1]


def _replace(live: sqlite3.Connection, path: Path, target: Cipher) -> None:
    before = path.stat()
    # Every open connection holds a shared lock, even when idle. This one is kept until we close.
    live.execute("PRAGMA main.locking_mode = EXCLUSIVE")
    live.executescript("BEGIN EXCLUSIVE; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
    if not os.path.samestat(before, path.stat()):
        raise StoreError(f"Another `mnemeter encrypt` has just rewritten {path}; try again.")
    partial = _partial(path)
    _remove(partial)
    try:
        partial.touch(mode=0o600)
        _copy(live, partial, target)
        with closing(target.connect(partial)) as copy:
            if (fault := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise OSError(fault)
        shutil.copymode(path, partial)
        if sys.platform == "win32":  # which renames over no open file, and so needs no lock for it
            live.close()
        else:
            with suppress(PermissionError):
                os.chown(partial, before.st_uid, before.st_gid)
        partial.replace(path)
    except BaseException:
        _remove(partial)
        raise
    if sys.platform != "win32":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def _copy(live: sqlite3.Connection, partial: Path, target: Cipher) -> None:
    live.execute("ATTACH ? AS copy KEY ?", [str(partial), target.key])
    if not target.key:
        live.execute(f"PRAGMA copy.page_size = {PAGE_BYTES}")
    live.executescript("PRAGMA copy.synchronous = FULL; BEGIN; SELECT sqlcipher_export('copy'); COMMIT")
    for name in ("application_id", "user_version"):
        (value,) = live.execute(f"PRAGMA main.{name}").fetchone()
        live.execute(f"PRAGMA copy.{name} = {value}")
    live.executescript("PRAGMA copy.journal_mode = WAL; DETACH copy")


def _partial(path: Path) -> Path:
    return Path(f"{path}.rekeying")


def _remove(partial: Path) -> None:
    for suffix in ("", "-journal", "-wal", "-shm"):
        Path(f"{partial}{suffix}").unlink(missing_ok=True)
