"""A project's instructions and documents, and putting memory into a prompt."""

from __future__ import annotations

from collections.abc import Callable

from mnemeter.api.verbs.catalogue import Verbs, reads, writes
from mnemeter.context import documents as shelf
from mnemeter.context import projects as project
from mnemeter.context import rendering
from mnemeter.context.assembly import Material, assemble
from mnemeter.context.gathering import SHARED_TYPES, gather
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.record import Hit
from mnemeter.model.results import Context, Document, Excerpt
from mnemeter.model.scope import Sensitivity
from mnemeter.recall.search import recall
from mnemeter.text.tokens import estimate_tokens
from mnemeter.write.capture import working_state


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
        """The `k` passages that best answer the query. Several may come from one document."""
        return shelf.search(self._engine, self._indexes, self._view, query, k)


_LARGEST_BUDGET = 1_000_000
_TOKENS_A_HIT = 20
_FEWEST_HITS = 20
_TOKENS_A_PASSAGE = 600
_LISTED_DOCUMENTS = 50


class Prompting(Projects):
    @reads
    def load_context(
        self,
        query: str,
        *,
        thread: str | None = None,
        budget: int = 2000,
        count_tokens: Callable[[str], int] | None = None,
    ) -> Context:
        """What a model should know to answer `query`, as prompt blocks of at most `budget` tokens.

        `thread` adds that thread's working state. Call it for each request, and do not save the text.
        """
        checks.count(budget, "budget", 0, _LARGEST_BUDGET)
        if count_tokens is not None and not callable(count_tokens):
            raise InvalidInput("count_tokens must be a function from text to its number of tokens.")
        return assemble(self._material(query, thread, budget), budget, count_tokens or estimate_tokens)

    def _material(self, query: str, thread: str | None, budget: int) -> Material:
        engine, view = self._engine, self._view
        k = min(limits.K, max(_FEWEST_HITS, budget // _TOKENS_A_HIT))
        hits = recall(engine, self._indexes, view, query, Filters(types=SHARED_TYPES), k=k, min_score=None)
        pins, relevant = gather(engine, self._indexes, view, hits, k)
        state = None if thread is None else working_state(engine, view, thread)
        documents = self.documents() if view.project else []
        names = {document.id: document.name for document in documents}
        passages = self.search_documents(query, k=1 + budget // _TOKENS_A_PASSAGE) if documents else []
        # Scores from two searches do not compare, so passages take every third place.
        for place, hit in enumerate(hit for hit in passages if hit.id in names):
            entry = rendering.passage_entry(hit.id, names[hit.id], hit.text, hit.record.at)
            relevant.insert(3 * place + 1, entry)
        return Material(
            project=view.project,
            instructions=self.instructions().strip() if view.project else "",
            shelf_size=len(documents),
            standing={
                rendering.PINNED: pins,
                rendering.WORKING: [rendering.record_entry(rendering.WORKING, state, state.text)]
                if state
                else [],
                rendering.SHELF: [
                    rendering.shelf_entry(one.id, one.name, one.updated_at)
                    for one in documents[:_LISTED_DOCUMENTS]
                ],
            },
            relevant=relevant,
        )
