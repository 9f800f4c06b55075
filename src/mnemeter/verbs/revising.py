"""Revising and erasing."""

from __future__ import annotations

from mnemeter.lifecycle import erasure
from mnemeter.verbs.base import Verbs


class Revising(Verbs):
    def erase(self, id: str, *, sources: bool = False) -> int:
        """Erase a record with its revisions and, with `sources`, the turns it came from."""
        return erasure.erase(self._engine, self._view, id, sources=sources)

    def erase_all(self, *, thread: str | None = None) -> int:
        """Erase this view's project, or its whole bucket if it has none, or one thread of that."""
        return erasure.erase_all(self._engine, self._view, thread=thread)

    def erase_user(self, user: str) -> int:
        """Erase a user of this view's tenant, across their agents and projects."""
        return erasure.erase_user(self._engine, self._view, user)
