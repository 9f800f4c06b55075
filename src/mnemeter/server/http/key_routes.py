"""Managing keys over HTTP."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mnemeter.api.memory import Memory
from mnemeter.api.verbs.catalogue import catalogue, reads, writes
from mnemeter.model.errors import Forbidden
from mnemeter.server.auth import keys
from mnemeter.server.auth.access import ADMIN, Caller
from mnemeter.server.auth.keys import Key


@dataclass(frozen=True, slots=True)
class NewKey(Key):
    key: str
    """The secret, which cannot be had again."""


class KeyDesk:
    def __init__(self, memory: Memory, caller: Caller) -> None:
        # Not on an open server either: the first key would close it, and leave nobody to make a second.
        if caller.id != ADMIN:
            raise Forbidden(
                "Managing keys needs the admin key. Start the server with MNEMETER_API_KEY and send that, "
                "or run `mnemeter keys` where the store is."
            )
        self._memory = memory

    @writes
    def create_key(
        self,
        *,
        name: str | None = None,
        tenant: str | None = None,
        user: str | None = None,
        agents: Sequence[str] | None = None,
        projects: Sequence[str] | None = None,
        max_sensitivity: str = "hyper",
        write: bool = True,
        shared: Sequence[Mapping[str, str]] = (),
        rate: float | None = None,
    ) -> NewKey:
        """Make a key. Only this reply holds its secret."""
        rights = {part: value for part, value in locals().items() if part != "self"}
        key, secret = keys.create_key(self._memory, **rights)
        return NewKey(key.id, key.name, key.rights, key.created_at, key.revoked_at, secret)

    @reads
    def list_keys(self) -> list[Key]:
        """Every key, revoked or not, oldest first."""
        return keys.list_keys(self._memory)

    @writes
    def revoke_key(self, id: str) -> Key:
        """Revoke a key. Every server refuses it from its next request."""
        return keys.revoke_key(self._memory, id)


KEY_VERBS = catalogue(KeyDesk)
"""They take no scope, and no Idempotency-Key: a kept reply would have to hold the secret."""
