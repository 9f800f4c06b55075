"""What opens a store's file: Python's SQLite, or SQLCipher with a key."""

from __future__ import annotations

import hashlib
import os
import re
import sqlite3
from pathlib import Path
from typing import Any

from mnemeter.model.errors import InvalidInput, StoreError, WrongKey

KEY_VARIABLE = "MNEMETER_ENCRYPTION_KEY"
_RAW_KEY = re.compile(r"([0-9a-fA-F]{64})|[xX]'([0-9a-fA-F]{64})(?:[0-9a-fA-F]{32})?'")
_PLAIN_HEADER = b"SQLite format 3\0"
_ROUNDS = 256_000  # as SQLCipher 4 stretches a passphrase, so that its own tools open a store


def checked_key(key: object, name: str) -> str | None:
    """An empty one is most likely a secret that was not filled in, and must not mean "no encryption"."""
    if key is not None and not (isinstance(key, str) and key.strip() and key.isprintable()):
        raise InvalidInput(
            f"{name} must be one line of text, and not empty. Leave it unset for a store with no encryption."
        )
    return key


def resolve_key(key: object) -> str | None:
    """The argument, else the environment's."""
    return checked_key(key, "encryption_key") or checked_key(os.environ.get(KEY_VARIABLE), KEY_VARIABLE)


class Driver:
    encrypted = False
    Error: type[sqlite3.Error] = sqlite3.Error

    def connect(self, path: str | Path, uri: str | None = None, **options: Any) -> sqlite3.Connection:
        """`uri` is another way to name the same file."""
        connection: sqlite3.Connection = sqlite3.connect(uri or path, uri=bool(uri), **options)
        return connection

    def unreadable(self, path: str | Path) -> WrongKey:
        return WrongKey(
            f"{path} is encrypted or is not a mnemeter store, and was not changed. "
            f"Give its key in {KEY_VARIABLE} or encryption_key, or choose another path."
        )


class Cipher(Driver):
    """SQLCipher's module is like `sqlite3`, with classes of its own. With no key it reads a plain file."""

    encrypted = True

    def __init__(self, key: str | None) -> None:
        try:
            import sqlcipher3
        except ImportError:
            raise StoreError("Encryption needs an extra; run: pip install 'mnemeter[encryption]'") from None
        self._connect, self.Error = sqlcipher3.connect, sqlcipher3.Error
        raw = _RAW_KEY.fullmatch(key or "")
        self.key = f"x'{raw[1] or raw[2]}'" if raw else key or ""
        """As SQLCipher takes it."""
        self._is_passphrase = not raw
        self._stretched: dict[bytes, str] = {}

    def connect(self, path: str | Path, uri: str | None = None, **options: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = self._connect(uri or str(path), uri=bool(uri), **options)
        try:
            connection.execute("PRAGMA cipher_log_level = NONE")  # it would write to standard error
            if self.key:
                self._unlock(connection, path)
            connection.execute("PRAGMA temp_store = MEMORY")  # SQLCipher does not encrypt temporary files
        except BaseException:
            connection.close()
            raise
        return connection

    def unreadable(self, path: str | Path) -> WrongKey:
        return WrongKey(
            f"The encryption key does not open {path}, which was not changed. "
            f"Check {KEY_VARIABLE} or encryption_key, and that the file is a mnemeter store."
        )

    def _unlock(self, connection: sqlite3.Connection, path: str | Path) -> None:
        _set_key(connection, self.key)
        if not Path(path).stat().st_size:  # SQLCipher chooses the salt as it first writes
            return
        # The file's first bytes. Opening it to read them would drop this process's locks on it.
        salt = bytes.fromhex(connection.execute("PRAGMA cipher_salt").fetchone()[0])
        if salt == _PLAIN_HEADER:
            raise not_encrypted(path)
        if self._is_passphrase:  # stretched once, since each connection would spend 0.2 s on it
            if salt not in self._stretched:
                self._stretched[salt] = hashlib.pbkdf2_hmac(
                    "sha512", self.key.encode(), salt, _ROUNDS, 32
                ).hex()
            _set_key(connection, f"x'{self._stretched[salt]}'")


def driver_for(key: str | None) -> Driver:
    return Driver() if key is None else Cipher(key)


def not_encrypted(path: str | Path) -> WrongKey:
    return WrongKey(
        f"{path} is not encrypted, and was not changed. Encrypt it with `mnemeter encrypt`, "
        f"or open it with no {KEY_VARIABLE} or encryption_key."
    )


def _set_key(connection: sqlite3.Connection, key: str) -> None:
    connection.execute("PRAGMA key = '{}'".format(key.replace("'", "''")))  # a pragma takes no parameters
