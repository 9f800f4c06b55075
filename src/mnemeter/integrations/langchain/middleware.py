"""Fresh context for each model call of a LangChain agent, and the capture of its turns."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.runtime import Runtime

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.integrations.langchain.views import require_memory
from mnemeter.integrations.sensitivity import highest_sensitivity
from mnemeter.model import checks, limits
from mnemeter.model.scope import SENSITIVITIES, level

_SHOWN = "mnemeter_sensitivity"
"""In a reply's `response_metadata`: the highest sensitivity that the model was shown."""
_LOWEST = SENSITIVITIES[0]
_QUERY_CHARACTERS = limits.QUERY_BYTES // 4
_WORDLESS_QUERY = "?"


class MnemeterMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Adds context to each model request, never to the agent's state, and saves each finished turn.

    `memory` is a view, or a function from the run's `Runtime` to one.
    """

    def __init__(
        self,
        memory: Memory | Callable[[Runtime[Any]], Memory],
        *,
        budget: int = 2000,
        capture: bool = True,
        sensitivity: str = "low",
        timezone: str | None = None,
    ) -> None:
        super().__init__()
        self._memory = memory if callable(memory) else require_memory(memory)
        self._budget, self._timezone = budget, timezone
        self._capture = checks.flag(capture, "capture")
        self._sensitivity = checks.choice(sensitivity, "sensitivity", SENSITIVITIES)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        informed, shown = self._inform(request)
        return _marked(handler(informed), shown)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        informed, shown = await asyncio.to_thread(self._inform, request)
        return _marked(await handler(informed), shown)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Only now, so that a message does not recall itself. Ids make a repeated capture harmless."""
        messages = state["messages"]
        if not self._capture or not messages:
            return
        view, thread = self._view(runtime), _thread(runtime) or f"run-{messages[0].id}"
        turn = [message for message in messages[_turn_start(messages) :] if not _is_summary(message)]
        # A reply may repeat anything that the model was shown, in this turn or an earlier one.
        shown = (message.response_metadata.get(_SHOWN, _LOWEST) for message in messages)
        replies = max([self._sensitivity, *shown], key=level)
        for secrecy, run in groupby(turn, lambda one: self._sensitivity if _is_users(one) else replies):
            view.add_messages(run, thread=thread, sensitivity=secrecy)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _view(self, runtime: Runtime[Any]) -> Memory:
        return require_memory(self._memory(runtime)) if callable(self._memory) else self._memory

    def _inform(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], str]:
        """The request with its context, and that context's highest sensitivity."""
        view, messages = self._view(request.runtime), request.messages
        start = _turn_start(messages)
        asked = "\n".join(message.text for message in messages[start:] if _is_users(message))
        query = asked[-_QUERY_CHARACTERS:].strip() or _WORDLESS_QUERY
        context = view.load_context(
            query,
            thread=_thread(request.runtime),
            budget=self._budget,
            history=messages[-limits.MESSAGES :],
            timezone=self._timezone,
        )
        if not context.text:
            return request, _LOWEST
        # After the history, to keep its cached prefix, and never between a tool call and its result.
        informed = request.override(
            messages=[*messages[:start], HumanMessage(context.text), *messages[start:]]
        )
        captured = context.ids if self._capture and view_of(view).max_level else ()
        return informed, highest_sensitivity(view, captured, [_LOWEST])


def _thread(runtime: Runtime[Any]) -> str | None:
    thread = runtime.execution_info.thread_id if runtime.execution_info else None
    return None if thread is None else str(thread)


def _is_users(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage)


def _is_summary(message: BaseMessage) -> bool:
    """`SummarizationMiddleware` writes its summary in the user's name."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def _turn_start(messages: Sequence[BaseMessage]) -> int:
    """Where the last run of the user's messages begins."""
    start = max((place for place, message in enumerate(messages) if _is_users(message)), default=0)
    while start and _is_users(messages[start - 1]):
        start -= 1
    return start


def _marked(response: ModelResponse[Any], shown: str) -> ModelResponse[Any]:
    if shown != _LOWEST:
        for message in response.result:
            message.response_metadata[_SHOWN] = shown
    return response
