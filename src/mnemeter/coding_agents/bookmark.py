"""What one hook leaves for the next of the same conversation, in a small file in the user's data folder."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path

from mnemeter.files.text import replacing

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(slots=True)
class Bookmark:
    """Without it the transcript is read from its start, and the store knows the turns by their ids.

    Neither erasure nor encryption reaches it, so it must hold no text of the conversation.
    """

    name: str
    offset: int = 0
    """How far the transcript is stored, in bytes."""
    tail: str = ""
    """A digest of the bytes before that, by which a rewritten file shows."""
    awaited: list[str] = field(default_factory=list)
    """Digests of the prompts that the transcript has yet to reach."""
    ahead: list[str] = field(default_factory=list)
    """Digests of the turns that were stored before the transcript had them."""
    last: str = ""
    """The digest of the latest turn."""
    turns: int = 0
    compacted_at: float = 0
    failure: str = ""
    """From a hook that had no way to tell the user."""

    @classmethod
    def load(cls, *conversation: object) -> Bookmark:
        name = sha256(ascii(conversation).encode()).hexdigest()[:32]
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((_folder() / name).read_bytes()))
        return cls(name)

    def save(self) -> None:
        with suppress(OSError):
            _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(_folder() / self.name) as file:
                file.write(json.dumps(asdict(self)).encode())


def drop_old_bookmarks() -> None:
    with suppress(OSError):
        for path in _folder().iterdir():
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()


def _folder() -> Path:
    return user_data_path("mnemeter", appauthor=False) / "hooks"
