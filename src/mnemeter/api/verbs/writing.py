"""Saving memories, messages and captures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemeter.api.verbs.catalogue import Verbs, reads, writes
from mnemeter.model.record import Decay, MemoryType, Record
from mnemeter.model.results import Capture
from mnemeter.model.scope import Sensitivity
from mnemeter.write import capture, conversation, remembering

Records = list[Record]


class Writing(Verbs):
    @writes
    def remember(
        self,
        text: str,
        *,
        type: MemoryType | str = "semantic",
        key: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: Sensitivity | str = "low",
        confidence: float = 1.0,
        at: datetime | None = None,
        expires: datetime | None = None,
        pinned: bool = False,
        payload: Mapping[str, Any] | None = None,
        triple: tuple[str, str, Any] | None = None,
        evidence: Sequence[str] | None = None,
        provenance: Sequence[Mapping[str, Any]] | None = None,
        valid_from: datetime | None = None,
        valid_until: datetime | None = None,
        decay: Decay | None = None,
        thread: str | None = None,
    ) -> Record:
        """Save a memory. A new value for a `key` supersedes the old; an exact repeat is reused."""
        fields = {name: value for name, value in locals().items() if name != "self"}
        return remembering.remember(self._engine, self._view, **fields)

    @writes
    def remember_many(self, notes: Sequence[Mapping[str, Any]]) -> Records:
        """Save dicts of `remember`'s arguments in order, all or none. Repeats are not encoded again."""
        return remembering.remember_many(self._engine, self._view, notes)

    @writes
    def add_messages(
        self, messages: Iterable[Any], *, thread: str, sensitivity: Sensitivity | str = "low"
    ) -> Records:
        """Save the messages that the thread does not hold yet, all or none."""
        return conversation.add_messages(
            self._engine, self._view, messages, thread=thread, sensitivity=sensitivity
        )

    @writes
    def capture(
        self,
        kind: str,
        content: Any,
        *,
        thread: str | None = None,
        source: str | None = None,
        summary: str | None = None,
        context: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: Sensitivity | str = "low",
        at: datetime | None = None,
        propose_fact: bool = False,
    ) -> Capture:
        """Save an event, tool output, observation or working state with what it names, all or none."""
        return capture.capture(
            self._engine,
            self._view,
            kind,
            content,
            thread=thread,
            source=source,
            summary=summary,
            context=context,
            tags=tags,
            metadata=metadata,
            sensitivity=sensitivity,
            at=at,
            propose_fact=propose_fact,
        )

    @reads
    def working_state(self, thread: str) -> Record | None:
        """The thread's current working state, if it has one."""
        return capture.working_state(self._engine, self._view, thread)
