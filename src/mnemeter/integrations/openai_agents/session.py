"""A session that keeps its history as before, and saves each new item to memory too."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import wraps
from typing import Any, cast
from uuid import uuid4

from agents import RunConfig, Session, TResponseInputItem
from agents.run_config import CallModelData, ModelInputData

from mnemeter.api.memory import Memory
from mnemeter.integrations.companion import Companion, Turn, require_memory
from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput


class MnemeterSession:
    """Wraps `session`, whose id names the thread. Give a run both this and its `run_config`.

    The SDK hands a session each item once, and no output that a guardrail blocked. Hooks would see that.
    """

    def __init__(
        self,
        memory: Memory,
        session: Session,
        *,
        budget: int = 2000,
        capture: bool = True,
        sensitivity: str = "low",
        timezone: str | None = None,
        strict: bool = False,
    ) -> None:
        self._view = require_memory(memory)
        if not hasattr(session, "add_items"):
            raise InvalidInput(f"Expected a session like SQLiteSession('t1'), not {type(session).__name__}.")
        self._companion = Companion(
            budget=budget, capture=capture, sensitivity=sensitivity, timezone=timezone, strict=strict
        )
        self._shown: set[str] = set()
        self.session_id = checks.label(session.session_id, "The session's id")
        self.session_settings = getattr(session, "session_settings", None)

        # The SDK reads a session's signatures to learn what to pass, so these keep the wrapped ones.
        @wraps(session.add_items)
        async def add_items(items: list[TResponseInputItem], **options: Any) -> None:
            await session.add_items(items, **options)
            await asyncio.to_thread(self._save, items)

        self.add_items = cast(Any, add_items)
        self.get_items = session.get_items
        self.pop_item = session.pop_item
        self.clear_session = session.clear_session

    @property
    def failures(self) -> int:
        """How many times memory has failed."""
        return self._companion.failures

    @property
    def run_config(self) -> RunConfig:
        """For a run with no other settings."""
        return RunConfig(call_model_input_filter=self.add_context)

    async def add_context(self, call: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`. What it adds reaches the model, and never the history."""
        return replace(call.model_data, input=await asyncio.to_thread(self._informed, call.model_data.input))

    def _informed(self, items: list[TResponseInputItem]) -> list[TResponseInputItem]:
        briefing = self._companion.brief(self._view, cast(list[Turn], items), self.session_id)
        if not briefing.text:
            return items
        self._shown.add(self._companion.sensitivity_of(self._view, briefing))
        return [
            *items[: briefing.place],
            {"role": "user", "content": briefing.text},
            *items[briefing.place :],
        ]

    def _save(self, items: list[TResponseInputItem]) -> None:
        # The items' own ids will not do: most models but OpenAI's give every item the same one.
        turns = [{**item, "id": uuid4().hex} for item in items]
        self._companion.save(self._view, turns, self.session_id, tuple(self._shown))
