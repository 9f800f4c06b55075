"""Answering one event from Claude Code or Codex."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mnemeter.coding_agents import recording
from mnemeter.coding_agents.bookmark import Bookmark, drop_old_bookmarks
from mnemeter.files.objects import Json
from mnemeter.integrations.workspace import client_folder
from mnemeter.model.errors import InvalidInput
from mnemeter.transfer.importers.turns import as_object, as_text, label

if TYPE_CHECKING:
    from mnemeter.api.memory import Memory

START, PROMPT = "SessionStart", "UserPromptSubmit"
SAVING = ("Stop", "StopFailure", "PreCompact", "SessionEnd")
_BATCH_CHARACTERS = 50_000


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    thread: str
    folder: Path
    fields: Json

    @classmethod
    def parse(cls, text: str) -> Event:
        try:
            fields = as_object(json.loads(text))
        except (ValueError, RecursionError):
            fields = {}
        if not (name := as_text(fields.get("hook_event_name"))):
            raise InvalidInput(
                "Standard input must be one JSON object with hook_event_name, as a client sends."
            )
        thread = label(fields.get("session_id") or fields.get("transcript_path"))
        # The event's folder follows the agent's `cd`, which must not move a conversation to another project.
        return cls(name, thread, client_folder() or Path(as_text(fields.get("cwd"))), fields)


Opener = Callable[[], AbstractContextManager["Memory | None"]]
"""Gives None if there is no store yet."""


def context_for(event: Event, bookmark: Bookmark, opener: Opener) -> str:
    """For a start or a prompt. Neither writes to the store, so neither waits for a writer."""
    prompt = recording.spoken("user", event.fields.get("prompt"))
    if event.name == START:
        drop_old_bookmarks()
        if event.fields.get("source") in ("compact", "clear"):
            bookmark.compacted_at = time.time()
    bookmark.save()
    if event.name == PROMPT and not prompt:
        return ""
    with opener() as memory:
        if memory is None:
            return ""
        from mnemeter.coding_agents.briefing import bearing_on, briefing

        thread = event.thread or "unnamed"
        if event.name == START:
            return briefing(memory, thread)
        return bearing_on(memory, prompt, thread, bookmark.compacted_at)


def save_turns(
    event: Event,
    bookmark: Bookmark,
    opener: Callable[[], AbstractContextManager[Memory]],
    progressed: Callable[[], object],
) -> None:
    if not event.thread:
        raise InvalidInput("The event has no session_id, so its turns belong to no conversation.")
    with ExitStack() as closing:
        opened = cache(lambda: closing.enter_context(opener()))  # not at all if nothing is new

        def store(messages: list[Json]) -> None:
            batch, size = [], 0
            for message in messages:
                batch.append(message)
                size += len(message["content"])
                if size > _BATCH_CHARACTERS or message is messages[-1]:
                    opened().add_messages(batch, thread=event.thread)
                    progressed()
                    batch, size = [], 0

        path = as_text(event.fields.get("transcript_path"))
        transcript = Path(path).expanduser() if path else None
        if event.name == PROMPT:
            prompt = recording.spoken("user", event.fields.get("prompt"))
            recording.note_prompt(bookmark, transcript, prompt, store)
        else:
            # After a failure, the last message is the error's text.
            reply = event.fields.get("last_assistant_message") if event.name == "Stop" else None
            recording.record(bookmark, transcript, recording.spoken("assistant", reply), store)
