"""A project's instructions and documents, and putting memory into a prompt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemeter.api.verbs.catalogue import Verbs, reads, writes
from mnemeter.context import documents as shelf
from mnemeter.context import projects as project
from mnemeter.context.loading import load_context
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit
from mnemeter.model.results import Context, Document, Excerpt
from mnemeter.model.scope import Sensitivity


class Projects(Verbs):
    @writes
    def set_instructions(self, text: str) -> str:
        """Replace this project's instructions, and return them as stored. An empty text removes them."""
        return project.set_instructions(self._engine, self._view, text)

    @reads
    def instructions(self) -> str:
        """This project's instructions; empty if there are none."""
        return project.instructions(self._engine, self._view)

    @reads
    def projects(self) -> list[str]:
        """The names of the projects that this view is in, or could narrow to."""
        return project.projects(self._engine, self._view)

    @reads
    def repositories(self) -> dict[str, str]:
        """For each project that belongs to a repository or folder, its address or path."""
        return project.repositories(self._engine, self._view)

    @writes
    def set_repository(self, repository: str, *, replacing: str = "") -> bool:
        """Give this project to a repository, or to none. False if one other than `replacing` has it."""
        return project.set_repository(self._engine, self._view, repository, replacing)

    @writes
    def add_document(self, name: str, text: str, *, sensitivity: Sensitivity | str = "low") -> Document:
        """Put a text on this project's shelf. The same name replaces, and the same content is reused."""
        return shelf.add(self._engine, self._view, name, text, sensitivity)

    @reads
    def documents(self) -> list[Document]:
        """The documents that this view sees, latest first."""
        return shelf.listed(self._engine, self._view)

    @reads
    def read_document(self, id: str, *, start: int = 0, length: int = 8000) -> Excerpt:
        """Up to `length` characters of a document, from `start`."""
        return shelf.read(self._engine, self._view, id, start, length)

    @reads
    def search_documents(self, query: str, *, k: int = 5) -> list[Hit]:
        """The `k` passages that best answer the query. Several may come from one document.

        A hit's record holds only the passage, with `name` and `start` in its metadata.
        """
        return shelf.search(self._engine, self._indexes, self._view, query, k)


class Prompting(Projects):
    @reads
    def load_context(
        self,
        query: str,
        *,
        thread: str | None = None,
        budget: int = 2000,
        count_tokens: Callable[[str], int] | None = None,
        history: Iterable[Any] | None = None,
        min_score: float | None = None,
        timezone: str | None = None,
        types: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        as_of: datetime | None = None,
        relevant_only: bool = False,
        show_ids: bool = False,
    ) -> Context:
        """The profile and what bears on `query`, as prompt blocks of at most `budget` tokens.

        `history` is the messages already in the prompt, and `thread` adds that thread's working state.
        `relevant_only` gives the hits alone, for a prompt that already has the rest.
        Call it for each request, and do not save the text.
        """
        return load_context(
            self._engine,
            self._indexes,
            self._view,
            query,
            Filters.parse(types=types, tags=tags, where=where, since=since, until=until, as_of=as_of),
            thread=thread,
            budget=budget,
            count_tokens=count_tokens,
            history=history,
            min_score=min_score,
            timezone=timezone,
            relevant_only=relevant_only,
            show_ids=show_ids,
        )
