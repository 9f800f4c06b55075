"""Carrying a write out once, however often its Idempotency-Key is sent."""

import json
from collections.abc import Callable
from contextlib import suppress

from mnemeter.memory import Memory
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.model.record import plain
from mnemeter.server.problems import log_failure
from mnemeter.store.service import claim_request, finish_request, release_request

KEY_CHARACTERS = 255


def once(
    memory: Memory, caller_id: str, key: str, request: object, run: Callable[[], object]
) -> tuple[object, bool]:
    """The reply, and whether it is that of an earlier request."""
    if not 0 < len(key) <= KEY_CHARACTERS:
        raise InvalidInput(f"An Idempotency-Key has 1 to {KEY_CHARACTERS} characters; a UUID will do.")
    engine = memory._engine
    fingerprint = json.dumps(request, sort_keys=True)
    if replay := claim_request(engine.database, caller_id, key, fingerprint, engine.now()):
        return replay.reply, True
    try:
        reply = plain(run())
    except Exception:
        with suppress(StoreError):
            release_request(engine.database, caller_id, key)
        raise
    try:
        finish_request(engine.database, caller_id, key, reply)
    except StoreError as error:  # the write is done, and its caller must hear so
        log_failure("keeping a reply", error)
    return reply, False
