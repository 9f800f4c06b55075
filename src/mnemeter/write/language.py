"""Saying, once, that a store's text is not in the default embedder's language."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cache

from mnemeter.store import properties, records
from mnemeter.store.buckets import Bucket
from mnemeter.store.clauses import at_least
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.text.english import is_in_another_language

NOT_ENGLISH = (
    "Most of this text is not English, so the default embedder finds it by its exact words only. For search "
    "by meaning: pip install 'mnemeter[multilingual]', then `mnemeter reindex --embedder multilingual`."
)

_SAID = "not_english"
_LATEST, _FEWEST = 60, 5
_READ = 300


def note_language(session: Session, bucket: Bucket, rows: Sequence[Row]) -> None:
    doubtful = any(is_in_another_language(row.text[:_READ]) for row in rows[-_FEWEST:])
    if not doubtful or properties.read(session, bucket, _SAID, ""):
        return
    latest = records.values(session, bucket, ["role", "text"], at_least("seq", bucket.size - _LATEST))
    written = [text[:_READ] for role, text in latest if role in (None, "user")]
    if len(written) >= _FEWEST and sum(map(is_in_another_language, written)) > len(written) / 2:
        properties.write(session, bucket, _SAID, "")
        _say()


@cache  # a server may have a thousand such users
def _say() -> None:
    logging.getLogger("mnemeter").warning(NOT_ENGLISH)
