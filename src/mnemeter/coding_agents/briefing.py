"""What a coding agent is told: a briefing at the start, and what bears on each prompt."""

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.context.assembly import Material, assemble
from mnemeter.context.rendering import (
    BEARING,
    LEFT_OFF,
    PINNED,
    PROFILE,
    SHELF,
    WORKING,
    Entry,
    record_entry,
    shelf_entry,
)
from mnemeter.integrations.relevance import score_floor
from mnemeter.model import limits
from mnemeter.model.record import Hit, Record
from mnemeter.text.tokens import estimate_tokens

_BRIEFING_TOKENS = 2400  # clients move more than 10,000 characters or 2,500 tokens to a file
_PROMPT_TOKENS = 600
_TURNS_READ = 200
_EXCHANGES = 2
_TURN_CHARACTERS = 600
_QUERY_CHARACTERS = limits.QUERY_BYTES // 25


def briefing(memory: Memory, thread: str) -> str:
    """It searches nothing, so it needs no encoder."""
    project, profile, documents = view_of(memory).project, memory.profile(), memory.documents()
    pins = [hit for hit in profile if hit.record.pinned]
    stated = [hit for hit in profile if not hit.record.pinned]
    left_off = [
        record_entry(LEFT_OFF, turn, _ends(turn.text, _TURN_CHARACTERS), zone=None)
        for turn in _left_off(memory, project, thread)
    ]
    material = Material(
        project=project,
        instructions=memory.instructions(),
        shelf_size=len(documents),
        profile=_entries(PROFILE, stated),
        standing={
            PINNED: _entries(PINNED, pins),
            WORKING: [],
            SHELF: [shelf_entry(one.id, one.name, one.updated_at) for one in documents],
        },
        relevant=[*left_off, *_entries(BEARING, stated)],
    )
    return assemble(material, _BRIEFING_TOKENS, estimate_tokens).text


def bearing_on(memory: Memory, prompt: str, thread: str, compacted_at: float) -> str:
    """Without this conversation's own turns, unless a compaction has taken them from the model."""
    turns = reversed(memory.list(thread=thread, limit=_TURNS_READ).items)
    history = [
        {"role": turn.role, "content": turn.text}
        for turn in turns
        if turn.role and turn.at.timestamp() > compacted_at
    ]
    return memory.load_context(
        _ends(prompt, _QUERY_CHARACTERS),
        thread=thread,
        budget=_PROMPT_TOKENS,
        history=history,
        min_score=score_floor(memory, asked=False),
        timezone="local",
        relevant_only=True,
    ).text


def _entries(section: str, hits: list[Hit]) -> list[Entry]:
    return [record_entry(section, hit.record, hit.text, zone=None) for hit in hits]


def _left_off(memory: Memory, project: str, thread: str) -> list[Record]:
    """The last prompts of the project's latest other conversation, each with its final reply."""
    page = memory.list(types=["episodic"], limit=_TURNS_READ)
    turns = [one for one in page.items if one.role and (one.scope.project or "") == project]
    if not turns:
        return []
    latest = max(turns, key=lambda turn: (turn.thread != thread, turn.at))
    kept: list[Record] = []
    for turn in memory.list(thread=latest.thread, limit=_TURNS_READ).items:
        if turn.role == "user" or (turn.role == "assistant" and (not kept or kept[-1].role == "user")):
            kept.append(turn)
        if sum(one.role == "user" for one in kept) == _EXCHANGES:
            break
    return kept[::-1]


def _ends(text: str, most: int) -> str:
    """A long text has its point at its start or its end."""
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"
