"""What every format is read into. A system under test sees `Item` and `Query`, and nothing else here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from mnemeter.api.stored_state import Stored
from mnemeter.model.scope import SENSITIVITIES


@dataclass(frozen=True, slots=True)
class Item:
    """One thing to remember. `id` and `thread` are opaque: the source's names can give the answer away."""

    id: str
    text: str
    speaker: str | None = None
    at: datetime | None = None
    thread: str | None = None
    role: str | None = None
    key: str | None = None
    project: str | None = None
    sensitivity: str = "low"
    tags: tuple[str, ...] = ()
    type: str | None = None
    stored: Stored | None = None

    @property
    def spoken_text(self) -> str:
        """The text as it would stand in a transcript."""
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


@dataclass(frozen=True, slots=True)
class Trust:
    """What the asker may see. Empty `projects` or `types` means all of them."""

    projects: tuple[str, ...] = ()
    max_sensitivity: str = SENSITIVITIES[-1]
    types: tuple[str, ...] = ()

    def allows(self, item: Item) -> bool:
        return (
            (not self.projects or item.project is None or item.project in self.projects)
            and SENSITIVITIES.index(item.sensitivity) <= SENSITIVITIES.index(self.max_sensitivity)
            and (not self.types or item.type in self.types)
        )


@dataclass(frozen=True, slots=True)
class Query:
    """A question without its labels."""

    text: str
    asked_at: datetime | None = None
    trust: Trust = Trust()


@dataclass(frozen=True, slots=True)
class Question:
    """`id` is unique in the data set; `relevant` and `stale` hold `Item.id`s."""

    id: str
    text: str
    relevant: frozenset[str] = frozenset()
    category: str | None = None
    asked_at: datetime | None = None
    k: int | None = None
    trust: Trust = Trust()
    stale: frozenset[str] = frozenset()
    answer: str | None = None
    audited: frozenset[str] | None = None
    """The evidence as a third party corrected it. None where no audit covers the data set."""

    @property
    def query(self) -> Query:
        return Query(self.text, self.asked_at, self.trust)


@dataclass(frozen=True, slots=True)
class Haystack:
    """Items that are stored together, and the questions asked of them."""

    id: str
    items: tuple[Item, ...]
    questions: tuple[Question, ...]
    """The scored ones: each has at least one relevant item."""
    unanswerable: tuple[Question, ...]
    source_ids: Mapping[str, str]
    """`Item.id` to the name that the data set uses, for reports."""
    label_counts: Mapping[str, int]
    """How often the loader repaired or left out something, by description."""


@dataclass(frozen=True, slots=True)
class Survey:
    haystacks: int
    items: int
    questions: int
    unanswerable: int
    has_own_k: bool
    label_counts: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    format: str
    sha256: str
    labelled_by: str
    licence: str
    haystacks: Callable[[], Iterator[Haystack]]
    """Each call starts a new pass over the data, one haystack at a time."""
    embedder: str | None = None
    """That of the store which it was taken from."""

    def survey(self) -> Survey:
        """Count everything in one pass, which also finds a fault anywhere in the file before a long run."""
        haystacks = items = questions = unanswerable = 0
        has_own_k = False
        label_counts: Counter[str] = Counter()
        for haystack in self.haystacks():
            haystacks += 1
            items += len(haystack.items)
            questions += len(haystack.questions)
            unanswerable += len(haystack.unanswerable)
            has_own_k |= any(question.k for question in haystack.questions)
            label_counts.update(haystack.label_counts)
        return Survey(haystacks, items, questions, unanswerable, has_own_k, dict(label_counts))
