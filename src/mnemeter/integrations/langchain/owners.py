"""Which user's scope holds a namespace."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.model import limits
from mnemeter.model.errors import InvalidInput

Namespace = tuple[str, ...]

_USER = "{user}"

_log = logging.getLogger("mnemeter.integrations")


class Owners:
    """`pattern` is how users' namespaces begin, like `("memories", "{user}")`. "*" is any label."""

    def __init__(self, memory: Memory, pattern: Sequence[str] | None) -> None:
        self._memory = memory
        self._pattern = () if pattern is None else tuple(pattern)
        if pattern is not None and self._pattern.count(_USER) != 1:
            raise InvalidInput('users must hold the label "{user}" once, like ("memories", "{user}").')
        if pattern is not None and view_of(memory).user:
            raise InvalidInput("This view already has a user; leave users out, or give the whole Memory.")
        self._may_mix = pattern is None and not view_of(memory).user
        self._first: Namespace | None = None

    def user(self, namespace: Namespace) -> str | None:
        if self._pattern and len(namespace) >= len(self._pattern) and self._fits(namespace):
            return namespace[self._pattern.index(_USER)]
        return None

    def view(self, namespace: Namespace) -> Memory:
        user = self.user(namespace)
        return self._memory if user is None else self._memory.scope(user=user)

    def views(self, prefix: Namespace) -> list[Memory]:
        """Every view that may hold a namespace with this prefix."""
        if len(prefix) >= len(self._pattern) or not self._fits(prefix):
            return [self.view(prefix)]
        named = prefix[self._pattern.index(_USER) :][:1]
        if named and len(named[0].encode()) > limits.NAME_BYTES:  # no user has such a name
            return [self._memory]
        return [self._memory, *(self._memory.scope(user=user) for user in named or self._users())]

    def warn_of_mixing(self, namespace: Namespace) -> None:
        """Once. No rule can tell a user's id from any other label, so the developer must say."""
        self._first = self._first or namespace
        if self._may_mix and namespace != self._first:
            self._may_mix = False
            _log.warning(
                "This store's namespaces share one scope, so load_context draws on them all. "
                'If a label names a user, say which: MnemeterStore(memory, users=("memories", "{user}")).'
            )

    def _fits(self, labels: Namespace) -> bool:
        return all(
            wanted in (_USER, "*", label) for wanted, label in zip(self._pattern, labels, strict=False)
        )

    def _users(self) -> Iterator[str]:
        cursor = None
        while True:
            page = self._memory.users(cursor=cursor)
            yield from (user.name for user in page if user.name)
            if (cursor := page.cursor) is None:
                return
