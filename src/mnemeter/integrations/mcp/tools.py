"""The tools. A class's docstring and fields are what the model reads; none of them names a scope."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, Field

from mnemeter.api.memory import Memory
from mnemeter.integrations.mcp import answers, shown
from mnemeter.model.blocks import unescaped

_ACTOR = "mcp"
_PENALTY = 0.2

Id = Annotated[str, Field(description="A memory's id, as recall or remember gave it.")]
Query = Annotated[str, Field(description="A question or topic, in plain words.")]
Reason = Annotated[str, Field(description="Why, for the memory's history.")]
History = Annotated[
    list[str], Field(description="For a follow-up: the last few messages, ending with your last reply.")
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
    text: str = Field(description="A statement that makes sense without this conversation.")
    key: str = Field("", description="What it is about, like 'editor'. A new value replaces the key's old.")
    tags: list[str] = Field([], description="Labels by which recall can filter.")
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
    """Search saved memories. Gives the best matches first, each with its id and date."""

    name = "recall"
    read_only = True
    query: Query
    k: int = Field(10, ge=1, le=100, description="The most memories to return.")
    tags: list[str] = Field([], description="Only memories with these labels.")
    thread: str = Field("", description="Only this conversation.")
    history: History = []

    def run(self, views: Views, budget: int) -> str:
        memory = views("recall")
        hits = memory.recall(
            self.query,
            k=self.k,
            tags=self.tags or None,
            thread=self.thread or None,
            history=_messages(self.history),
        )
        shown.note(memory, self.query, [hit.id for hit in hits])
        return answers.listing(hits, budget, more=len(hits) == self.k)


class Context(Tool):
    """Load what to know before a task: project instructions, the user's profile and relevant memories."""

    name = "context"
    read_only = True
    query: Query
    history: History = []
    timezone: str = Field("", description="The user's, like Europe/Paris.")

    def run(self, views: Views, budget: int) -> str:
        memory = views("load_context")
        found = memory.load_context(
            self.query, budget=budget, history=_messages(self.history), timezone=self.timezone or None
        )
        shown.note(memory, self.query, found.ids)
        return found.text or "Nothing relevant fits in a reply, or nothing is saved yet."


class Profile(Tool):
    """List what lasts about the user and project, most important first, each with its id."""

    name = "profile"
    read_only = True

    def run(self, views: Views, budget: int) -> str:
        hits = views("profile").profile()
        return answers.listing(hits, budget, more=False) if hits else "Nothing lasting is known yet."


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
        Context,
        Profile,
        Read,
        Revise,
        MarkOutdated,
        Forget,
        Feedback,
    ]
    return {tool.name: tool for tool in tools}
