"""The one row that describes a store as a whole."""

from hashlib import blake2b
from typing import NamedTuple

from mnemeter.store.database import Session


class Settings(NamedTuple):
    salt: bytes
    embedder: str | None
    """None until the first write."""
    dimensions: int | None
    generation: int
    next_embedder: str | None
    """The target of an unfinished reindex."""

    def digest(self, *parts: object) -> int:
        """A salted 64-bit digest, for finding equal things without keeping their text."""
        hashed = blake2b(ascii(parts).encode(), digest_size=8, key=self.salt)
        return int.from_bytes(hashed.digest(), "big", signed=True)


def read_settings(session: Session) -> Settings:
    return Settings(*session.rows(f"SELECT {', '.join(Settings._fields)} FROM settings")[0])


def lock_settings(session: Session) -> Settings:
    """The settings, which no other writer can change until commit."""
    session.run("UPDATE settings SET generation = generation")
    return read_settings(session)


def write_settings(session: Session, settings: Settings) -> None:
    session.run(f"UPDATE settings SET {', '.join(f'{name} = ?' for name in Settings._fields)}", settings)
