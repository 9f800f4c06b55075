"""Fresh context for each model call of a LangChain agent, and the capture of its turns."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.runtime import Runtime

from mnemeter.api.memory import Memory
from mnemeter.integrations.companion import LOWEST, Companion, Turn, last_question, require_memory

_SHOWN = "mnemeter_sensitivity"
"""In a reply's `response_metadata`: the highest sensitivity that the model was shown."""


class MnemeterMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Adds context to each model request, never to the agent's state, and saves each finished turn.

    `memory` is a view, or a function from the run's `Runtime` to one. It is called several times a run.

    The thread is the `thread_id`, or else `run-` and the first message's id. A reply whose sensitivity is
    above `public` carries it in `response_metadata["mnemeter_sensitivity"]`.
    """

    def __init__(
        self,
        memory: Memory | Callable[[Runtime[Any]], Memory],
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

    @property
    def failures(self) -> int:
        """How many times memory has failed."""
        return self._companion.failures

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
        messages = [message for message in state["messages"] if not _is_summary(message)]
        if not messages:
            return
        turns = _turns(messages)
        self._companion.save(
            self._view(runtime),
            turns[last_question(turns).start :],
            _thread(runtime) or f"run-{state['messages'][0].id}",
            (message.response_metadata.get(_SHOWN, LOWEST) for message in messages),
        )

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _view(self, runtime: Runtime[Any]) -> Memory:
        return require_memory(self._memory(runtime)) if callable(self._memory) else self._memory

    def _inform(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], str]:
        """The request with its context, and that context's highest sensitivity."""
        view, messages = self._view(request.runtime), request.messages
        briefing = self._companion.brief(view, _turns(messages), _thread(request.runtime))
        if not briefing.text:
            return request, LOWEST
        informed = [*messages[: briefing.place], HumanMessage(briefing.text), *messages[briefing.place :]]
        return request.override(messages=informed), self._companion.sensitivity_of(view, briefing)


def _thread(runtime: Runtime[Any]) -> str | None:
    thread = runtime.execution_info.thread_id if runtime.execution_info else None
    return None if thread is None else str(thread)


def _turns(messages: Sequence[BaseMessage]) -> list[Turn]:
    return [
        message.model_dump() | ({"role": "user"} if isinstance(message, HumanMessage) else {})
        for message in messages
    ]


def _is_summary(message: BaseMessage) -> bool:
    """`SummarizationMiddleware` writes its summary in the user's name."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def _marked(response: ModelResponse[Any], shown: str) -> ModelResponse[Any]:
    if shown != LOWEST:
        for message in response.result:
            message.response_metadata[_SHOWN] = shown
    return response
