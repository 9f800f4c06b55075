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
        """Save a memory. A new value for a `key` supersedes the old; an exact repeat is reused.

        A repeat has the text, scope, type, key, sensitivity and, if given, `at` of a current record. Its
        tags, metadata, pin, expiry, evidence and payload fields are added to that record. With another
        thread, another validity or a contradicting payload, it is a new record.

        `evidence` is the ids of the records that it came from, none more sensitive or in another bucket or
        project. `provenance` is outside sources, each with a `kind` (event, artifact, tool_call,
        observation or outcome), `ref`, `timestamp`, `hash` and `created_by`. It is recalled only between
        `valid_from` and `valid_until`.
        """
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
        """Save an event, tool output, observation or working state with what it names, all or none.

        The `content` of a `tool_output` has `tool` or `tool_name`, `args`, `result` and `depends_on`, or
        `calls`, a list of those with an `id` each. A `working_state` takes text or its payload's fields,
        and needs a thread. Any other kind takes text or JSON. `outcome` in the content sets an episode's
        outcome. Without a `summary`, a tool's whole result is the text, and so can be
        searched. Content and payload may each be 1 MiB of JSON.

        These keys draw edges, each with an inverse:

        - A name under `subject`, `project`, `file`, `tool`, `tool_name` or a key with the word `entity`:
          `mentions_entity` and `mentioned_in`.
        - A record's id under `id` or a key with `ref` or `record_id`, in `content` or `context`:
          `references_record` and `referenced_by`. Keys other than plain `id` and `ref` may also give an
          earlier episode's `ref`.
        - `subject`, `predicate` and `object`, at the top or under `fact`, in an `observation` or with
          `propose_fact`: `derived_semantic` and `derived_from`. The fact's subject gets `subject_entity`
          and `fact_subject_of`, and an object that names an entity `object_entity` and `fact_object_of`.
        """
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
