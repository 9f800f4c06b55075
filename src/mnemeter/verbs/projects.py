"""A project's instructions and its shelf of documents."""

from __future__ import annotations

from mnemeter.context import documents as shelf
from mnemeter.context import projects as project
from mnemeter.model.projects import Document, Excerpt
from mnemeter.model.record import Hit
from mnemeter.verbs.base import Verbs, reads


class Projects(Verbs):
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

    def add_document(self, name: str, text: str, *, sensitivity: str = "low") -> Document:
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
        """The `k` passages that best answer the query. Several may come from one document."""
        return shelf.search(self._engine, self._indexes, self._view, query, k)
