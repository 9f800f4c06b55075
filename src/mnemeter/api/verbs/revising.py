"""Revising and erasing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemeter.api.verbs.catalogue import Verbs, writes, writes_across_scopes
from mnemeter.forget import erasure
from mnemeter.model.record import Decay, Record
from mnemeter.model.scope import Sensitivity
from mnemeter.write import annotating, revision
from mnemeter.write.revision import Change

_NOT_FIELDS = ("self", "id", "ids", "text", "reason", "at", "actor")


class Revising(Verbs):
    @writes
    def supersede(
        self,
        id: str,
        text: str,
        *,
        reason: str | None = None,
        at: datetime | None = None,
        actor: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: Sensitivity | str | None = None,
        confidence: float | None = None,
        expires: datetime | None = None,
        pinned: bool | None = None,
        payload: Mapping[str, Any] | None = None,
        triple: tuple[str, str, Any] | None = None,
        evidence: Sequence[str] | None = None,
        provenance: Sequence[Mapping[str, Any]] | None = None,
        valid_from: datetime | None = None,
        valid_until: datetime | None = None,
        decay: Decay | None = None,
    ) -> Record:
        """Replace a record with a new version, which inherits the fields left out.

        The new record gets a `supersedes` edge to the old, whose audit action is `revise`.
        """
        return self._revise(revision.supersede_row, [id], locals())

    @writes
    def fork(
        self,
        id: str,
        text: str,
        *,
        reason: str | None = None,
        at: datetime | None = None,
        actor: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: Sensitivity | str | None = None,
        confidence: float | None = None,
        expires: datetime | None = None,
        pinned: bool | None = None,
        payload: Mapping[str, Any] | None = None,
        triple: tuple[str, str, Any] | None = None,
        evidence: Sequence[str] | None = None,
        provenance: Sequence[Mapping[str, Any]] | None = None,
        valid_from: datetime | None = None,
        valid_until: datetime | None = None,
        decay: Decay | None = None,
    ) -> Record:
        """Add a variant of a record. Both stay current.

        The variant has no key, and a `forked_from` edge. A working state cannot be forked.
        """
        return self._revise(revision.fork_row, [id], locals())

    @writes
    def merge(
        self,
        ids: Sequence[str],
        text: str,
        *,
        reason: str | None = None,
        at: datetime | None = None,
        actor: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        sensitivity: Sensitivity | str | None = None,
        confidence: float | None = None,
        expires: datetime | None = None,
        pinned: bool | None = None,
        payload: Mapping[str, Any] | None = None,
        triple: tuple[str, str, Any] | None = None,
        evidence: Sequence[str] | None = None,
        provenance: Sequence[Mapping[str, Any]] | None = None,
        valid_from: datetime | None = None,
        valid_until: datetime | None = None,
        decay: Decay | None = None,
    ) -> Record:
        """Replace several records of one type with one.

        It takes the highest sensitivity, the project if any has one, and all tags, metadata, evidence and
        pins; the first id supplies the rest. It gets a `merged_from` edge to each. Records with different
        keys cannot be merged.
        """
        return self._revise(revision.merge_row, ids, locals())

    @writes
    def annotate(
        self,
        id: str,
        *,
        tags: Sequence[str] | None = None,
        add_tags: Sequence[str] = (),
        remove_tags: Sequence[str] = (),
        metadata: Mapping[str, Any] | None = None,
        reason: str | None = None,
        actor: str | None = None,
    ) -> Record:
        """Change a record's tags and metadata, with no new version.

        `tags` replaces them all. `metadata` sets the fields that it names, and a null value removes one.

        The change is audited, but the old values are not kept.
        """
        change = Change.parse(self._engine.now(), None, reason, actor)
        return annotating.annotate(
            self._engine,
            self._view,
            id,
            change,
            tags=tags,
            add_tags=add_tags,
            remove_tags=remove_tags,
            metadata=metadata,
        )

    @writes
    def contest(
        self,
        id: str,
        *,
        by: str | None = None,
        reason: str | None = None,
        at: datetime | None = None,
        actor: str | None = None,
    ) -> Record:
        """Mark a record as disputed, optionally `by` another. It stays current.

        The edge is `contested_by`, and the audit action `revise`.
        """
        change = Change.parse(self._engine.now(), at, reason, actor)
        return revision.contest(self._engine, self._view, id, by, change)

    @writes
    def mark_outdated(
        self,
        id: str,
        *,
        by: str | None = None,
        outdated: bool = True,
        reason: str | None = None,
        actor: str | None = None,
    ) -> Record:
        """Say that a turn or note is outdated, optionally `by` another, or that it is not."""
        change = Change.parse(self._engine.now(), None, reason, actor)
        return revision.mark_outdated(self._engine, self._view, id, by, outdated, change)

    @writes
    def retract(
        self, id: str, *, reason: str | None = None, at: datetime | None = None, actor: str | None = None
    ) -> Record:
        """Withdraw a record with no replacement. Its history stays.

        The audit action is `delete`.
        """
        change = Change.parse(self._engine.now(), at, reason, actor)
        return revision.retract(self._engine, self._view, id, change)

    @writes
    def erase(self, id: str | Sequence[str], *, sources: bool = False) -> int:
        """Erase a record, its revisions, what derives only from it and, with `sources`, its turns.

        A list of up to 10,000 ids is erased all or none, and the file is scrubbed once.
        """
        return erasure.erase(self._engine, self._view, id, sources=sources)

    @writes
    def erase_all(self, *, thread: str | None = None) -> int:
        """Erase this view's project, or its whole bucket if it has none, or one thread of that.

        An unscoped view refuses. A tenant's view covers that tenant's default bucket, not its users.
        """
        return erasure.erase_all(self._engine, self._view, thread=thread)

    @writes_across_scopes
    def erase_user(self, user: str) -> int:
        """Erase a user of this view's tenant, across their agents and projects.

        A view narrowed by agent, project or sensitivity refuses.
        """
        return erasure.erase_user(self._engine, self._view, user)

    def _revise(self, step: revision.Step, ids: Sequence[str], arguments: Mapping[str, Any]) -> Record:
        change = Change.parse(self._engine.now(), arguments["at"], arguments["reason"], arguments["actor"])
        fields = {name: value for name, value in arguments.items() if name not in _NOT_FIELDS}
        return revision.revise(self._engine, self._view, step, ids, arguments["text"], fields, change)
