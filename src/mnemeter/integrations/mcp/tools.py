"""The tools. A class's docstring and fields are what the model reads; none of them names a scope."""

import json
from abc import abstractmethod
from contextlib import suppress
from typing import Annotated, ClassVar, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from mnemeter.api.memory import Memory
from mnemeter.integrations.mcp import answers, shown
from mnemeter.integrations.relevance import score_floor
from mnemeter.model.blocks import unescaped
from mnemeter.model.record import MEMORY_TYPES, Page

_ACTOR = "mcp"
_PENALTY = 0.2
_NOTES = [name for name in MEMORY_TYPES if name != "episodic"]


def _as_list(value: object) -> object:
    """Some clients send a list as a string of JSON, and models send one item bare."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        if (parsed := json.loads(value)) is None or isinstance(parsed, list):
            return parsed or []
    if value.lstrip().startswith("["):
        raise ValueError('give a list, like ["a", "b"]')
    return [value] if value.strip() else []


Texts = Annotated[list[str], BeforeValidator(_as_list)]
Id = Annotated[str, Field(description="A memory's id, as another tool gave it.")]
Query = Annotated[str, Field(description="A question or topic, in plain words.")]
Reason = Annotated[str, Field(description="Why, for the memory's history.")]
History = Annotated[
    Texts, Field(description="For a follow-up: the last few messages, ending with your last reply.")
]


def _messages(history: list[str]) -> list[dict[str, str]]:
    roles = ("user", "assistant")
    return [{"role": roles[(len(history) - n) % 2], "content": text} for n, text in enumerate(history)]


class Views(Protocol):
    def __call__(self, verb: str, *, all_projects: bool = False) -> Memory:
        """The view in which to call `verb`. It may block, or refuse."""


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    name: ClassVar[str]
    read_only: ClassVar[bool] = False
    destructive: ClassVar[bool] = False

    @abstractmethod
    def run(self, views: Views, budget: int) -> str: ...


class Remember(Tool):
    """Save a lasting fact, preference or decision for later conversations. One fact a call."""

    name = "remember"
    destructive = True  # with a key
    text: str = Field(description="A statement that makes sense without this conversation.")
    key: str = Field("", description="What it is about, like 'editor'. A new value replaces the key's old.")
    tags: Texts = Field([], description="Labels by which recall can filter.")
    pinned: bool = Field(False, description="Include it in every context, and never let it fade.")

    def run(self, views: Views, budget: int) -> str:
        return self._save(views("remember"))

    def _save(self, memory: Memory) -> str:
        record = memory.remember(self.text, key=self.key or None, tags=self.tags, pinned=self.pinned)
        return answers.saved(record)


class RememberHereOrEverywhere(Remember):
    """Save a lasting fact, preference or decision, for this project or for all. One fact a call."""

    all_projects: bool = Field(False, description="True if it holds in every project, not just this one.")

    def run(self, views: Views, budget: int) -> str:
        return self._save(views("remember", all_projects=self.all_projects))


class Recall(Tool):
    """Search saved memories. Gives the best matches first, each with its id, date and a score from 0 to 1."""

    name = "recall"
    read_only = True
    query: Query
    k: int = Field(10, ge=1, le=100, description="The most memories to return.")
    tags: Texts = Field([], description="Only memories with these labels.")
    thread: str = Field("", description="Only this conversation.")
    history: History = []
    weak: bool = Field(False, description="Also give matches that are probably unrelated.")

    def run(self, views: Views, budget: int) -> str:
        memory = views("recall")
        found = memory.recall(
            self.query,
            k=self.k,
            tags=self.tags or None,
            thread=self.thread or None,
            history=_messages(self.history),
        )
        floor = 0 if self.weak else score_floor(memory, asked=True)
        hits = [hit for hit in found if hit.score >= floor]
        if found and not hits:
            return "No memories match. To see the nearest anyway, set weak."
        shown.note(memory, self.query, [hit.id for hit in hits])
        return answers.listing(hits, budget, more=len(hits) == self.k)


class List(Tool):
    """List saved memories, the latest first, each with its id. The reply says how to get the next page."""

    name = "list"
    read_only = True
    limit: int = Field(20, ge=1, le=100, description="The most memories to return.")
    tags: Texts = Field([], description="Only memories with these labels.")
    thread: str = Field("", description="Only this conversation.")
    notes_only: bool = Field(False, description="Leave out the turns of conversations.")
    cursor: str = Field("", description="From the last reply, to go on.")

    def run(self, views: Views, budget: int) -> str:
        memory = views("list")

        def fetch(limit: int) -> Page:
            return memory.list(
                limit=limit,
                types=_NOTES if self.notes_only else None,
                tags=self.tags or None,
                thread=self.thread or None,
                cursor=self.cursor or None,
            )

        return answers.page(fetch, self.limit, budget)


class Context(Tool):
    """Load what to know before a task: project instructions, the profile and relevant memories, with ids."""

    name = "context"
    read_only = True
    query: Query
    history: History = []
    timezone: str = Field("", description="The user's, like Europe/Paris.")

    def run(self, views: Views, budget: int) -> str:
        memory = views("load_context")
        found = memory.load_context(
            self.query,
            budget=budget,
            history=_messages(self.history),
            timezone=self.timezone or None,
            show_ids=True,
        )
        shown.note(memory, self.query, found.ids)
        return found.text or "Nothing relevant fits in a reply, or nothing is saved yet."


class Profile(Tool):
    """List what lasts about the user and project, most important first, each with its id."""

    name = "profile"
    read_only = True

    def run(self, views: Views, budget: int) -> str:
        hits = views("profile").profile()
        return (
            answers.listing(hits, budget, more=False, scores=False)
            if hits
            else "Nothing lasting is known yet."
        )


class Read(Tool):
    """Read a long memory or document by range. The reply says where to go on from."""

    name = "read"
    read_only = True
    id: Id
    start: int = Field(0, ge=0, description="The first character, counted from 0.")
    length: int = Field(8000, ge=1, description="The most characters to return.")

    def run(self, views: Views, budget: int) -> str:
        return answers.excerpt(views("get").get(self.id), self.start, self.length, budget)


class Revise(Tool):
    """Replace a memory that is wrong or out of date. The old text stays in its history only."""

    name = "revise"
    destructive = True
    id: Id
    text: str = Field(description="The whole new statement.")
    reason: Reason = ""

    def run(self, views: Views, budget: int) -> str:
        memory = views("supersede")
        return answers.saved(
            memory.supersede(self.id, unescaped(self.text), reason=self.reason or None, actor=_ACTOR)
        )


class MarkOutdated(Tool):
    """Say that something said earlier no longer holds, or that one marked outdated still does."""

    name = "mark_outdated"
    destructive = True
    id: Id
    by: str = Field("", description="The id of the memory that replaces it.")
    outdated: bool = Field(True, description="False if it still holds.")
    reason: Reason = ""

    def run(self, views: Views, budget: int) -> str:
        views("mark_outdated").mark_outdated(
            self.id, by=self.by or None, outdated=self.outdated, reason=self.reason or None, actor=_ACTOR
        )
        return f"Marked id {self.id} as {'outdated' if self.outdated else 'current'}."


class Forget(Tool):
    """Withdraw a memory, so that it is no longer recalled, or erase it for good."""

    name = "forget"
    destructive = True
    id: Id
    erase: bool = Field(False, description="Also destroy its text and history. Only if the user asks.")
    reason: Reason = ""

    def run(self, views: Views, budget: int) -> str:
        if self.erase:
            return f"Erased for good. Records removed: {views('erase').erase(self.id)}."
        record = views("retract").retract(self.id, reason=self.reason or None, actor=_ACTOR)
        return f"Withdrew id {record.id}. Its history stays."


class Feedback(Tool):
    """Say whether a recalled memory helped or misled, so that it ranks higher or lower."""

    name = "feedback"
    id: Id
    helpful: bool = Field(description="True if it helped, false if it misled.")
    query: str = Field("", description="The query that it is about. Default: the last one that returned it.")
    reason: Reason = ""

    def run(self, views: Views, budget: int) -> str:
        reason, memory = self.reason or None, views("feedback")
        if query := self.query or shown.query_for(memory, self.id):
            memory.feedback(query, **{"helpful" if self.helpful else "unhelpful": [self.id]})
        if self.helpful:
            record = views("reinforce").reinforce(self.id, reason=reason, actor=_ACTOR)
        else:
            record = views("penalize").penalize(self.id, _PENALTY, reason=reason, actor=_ACTOR)
        return f"Noted. The salience of id {record.id} is now {record.salience:.2f}."


def toolbox(*, choose_project: bool) -> dict[str, type[Tool]]:
    remember = RememberHereOrEverywhere if choose_project else Remember
    tools: list[type[Tool]] = [
        remember,
        Recall,
        List,
        Context,
        Profile,
        Read,
        Revise,
        MarkOutdated,
        Forget,
        Feedback,
    ]
    return {tool.name: tool for tool in tools}
