"""Carrying a write out once, however often its Idempotency-Key is sent."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mnemeter.api.hosting import database_of, instructions_as_stored, time_of, view_of
from mnemeter.api.memory import Memory
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.model.record import plain
from mnemeter.server.http.problems import log_failure
from mnemeter.store.service import claim_request, finish_request, release_request

KEY_CHARACTERS = 255


def once(
    memory: Memory, caller_id: str, key: str, verb: str, body: dict[str, Any], run: Callable[[], object]
) -> tuple[object, bool]:
    """The reply, and whether it is that of an earlier request."""
    if not 0 < len(key) <= KEY_CHARACTERS:
        raise InvalidInput(f"An Idempotency-Key has 1 to {KEY_CHARACTERS} characters; a UUID will do.")
    database, view = database_of(memory), view_of(memory)
    fingerprint = json.dumps([verb, body], sort_keys=True)
    if replay := claim_request(database, caller_id, key, fingerprint, time_of(memory), view):
        # The store may hold later instructions by now, but the retry itself brings the first.
        return instructions_as_stored(
            memory, body["text"]
        ) if verb == "set_instructions" else replay.reply, True
    try:
        reply = plain(run())
    except Exception:
        with suppress(StoreError):
            release_request(database, caller_id, key)
        raise
    try:
        finish_request(database, caller_id, key, reply, view)
    except StoreError as error:  # the write is done, and its caller must hear so
        log_failure("keeping a reply", error)
    return reply, False
