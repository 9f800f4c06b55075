"""Fresh context for each model request of a Pydantic AI agent, and the capture of its turns."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    CachePoint,
    FilePart,
    ModelMessage,
    ModelRequest,
    RetryPromptPart,
    SpeechPart,
    TextContent,
    TextPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from mnemeter.api.memory import Memory
from mnemeter.integrations.companion import Companion, Turn, last_question, require_memory


class MnemeterCapability(AbstractCapability[Any]):
    """Adds context to each model request, never to the history, and saves each finished run.

    `memory` is a view, or a function from the `RunContext` to one. The thread is the `conversation_id`.
    """

    def __init__(
        self,
        memory: Memory | Callable[[RunContext[Any]], Memory],
        *,
        budget: int = 2000,
        capture: bool = True,
        sensitivity: str = "low",
        timezone: str | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__()
        self._memory = memory if callable(memory) else require_memory(memory)
        self._companion = Companion(
            budget=budget, capture=capture, sensitivity=sensitivity, timezone=timezone, strict=strict
        )
        self._shown: set[str] = set()

    @property
    def failures(self) -> int:
        """How many times memory has failed."""
        return self._companion.failures

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open store cannot be written in an agent's spec."""

    async def for_run(self, ctx: RunContext[Any]) -> MnemeterCapability:
        own = copy.copy(self)
        own._shown = set()  # noqa: SLF001
        return own

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        informed = await asyncio.to_thread(self._informed, ctx, list(request_context.messages))
        return replace(request_context, messages=informed)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await asyncio.to_thread(self._save, ctx, result.all_messages(), len(result.new_messages()))
        return result

    def _view(self, ctx: RunContext[Any]) -> Memory:
        return require_memory(self._memory(ctx)) if callable(self._memory) else self._memory

    def _informed(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        view, turns = self._view(ctx), list(_turns(messages))
        briefing = self._companion.brief(view, [turn for _, _, turn in turns], ctx.conversation_id)
        if not briefing.text:
            return messages
        self._shown.add(self._companion.sensitivity_of(view, briefing))
        asked = turns[briefing.place] if turns else None
        if asked and asked[2]["role"] == "user":
            number, place, _ = asked
        else:
            number, place = 0, len(messages[0].parts)
        if isinstance(request := messages[number], ModelRequest):
            parts = [*request.parts[:place], UserPromptPart(briefing.text), *request.parts[place:]]
            return [*messages[:number], replace(request, parts=parts), *messages[number + 1 :]]
        return [ModelRequest([UserPromptPart(briefing.text)]), *messages]

    def _save(self, ctx: RunContext[Any], messages: Sequence[ModelMessage], new: int) -> None:
        turns = list(_turns(messages))
        # A web front end sends the user's message as the end of the history, so it is not among the new.
        asked = last_question([turn for _, _, turn in turns])
        fresh = [
            turn
            for count, (number, _, turn) in enumerate(turns)
            if number >= len(messages) - new or (asked and count >= asked.start)
        ]
        self._companion.save(self._view(ctx), fresh, str(ctx.conversation_id), self._shown)


def _turns(messages: Sequence[ModelMessage]) -> Iterator[tuple[int, int, Turn]]:
    """Each part that says something, after its message's place and its own. Its time makes its id."""
    for number, message in enumerate(messages):
        for place, part in enumerate(message.parts):
            if said := _said(part):
                at = getattr(part, "timestamp", None) or message.timestamp
                identity = f"{at:%Y%m%dT%H%M%S.%f}-{said[0]}-{place}" if at else None
                yield number, place, {"role": said[0], "content": said[1], "id": identity}


def _said(part: object) -> tuple[str, Any] | None:
    match part:
        case UserPromptPart(content=str(text)):
            return "user", text
        case UserPromptPart():
            return "user", [_content(one) for one in part.content if not isinstance(one, CachePoint)]
        case SpeechPart():
            return part.speaker, part.transcript or ""
        case TextPart():
            return "assistant", part.content
        case FilePart():
            return "assistant", [_content(part.content)]
        case BaseToolCallPart():
            return "assistant", [{"type": "tool_call", "name": part.tool_name, "args": part.args}]
        case BaseToolReturnPart():
            return "tool", part.model_response_str()
        case RetryPromptPart(tool_name=str()):
            return "tool", part.model_response()
    return None


def _content(content: UserContent) -> Any:
    if isinstance(content, str):
        return content
    if isinstance(content, TextContent):
        return content.content
    return {"type": "image" if "image" in content.kind or getattr(content, "is_image", False) else "file"}
