"""A language model behind an OpenAI-compatible endpoint: messages in, text out."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from mnemeter.llm.endpoint import ENDPOINT_PREFIX, RemoteModel, Service, is_refusal
from mnemeter.model.checks import encodable
from mnemeter.model.errors import MnemeterError

logger = logging.getLogger(__name__)


class ModelError(MnemeterError):
    """The language model cannot be reached, refused the request, or gave no usable reply."""


_CHAT = Service("model", "/chat/completions", "MNEMETER_MODEL_URL", "MNEMETER_MODEL_API_KEY", ModelError)
_HIGHEST_TEMPERATURE = 2


class ChatModel:
    def __init__(self, spec: str, *, timeout: float = 120.0) -> None:
        """`spec` is MODEL or MODEL@URL, with or without `openai:` before it."""
        self._remote = RemoteModel(_CHAT, spec.removeprefix(ENDPOINT_PREFIX), timeout)
        self.name = self._remote.name
        self._refused: set[str] = set()

    def complete(self, messages: Sequence[Mapping[str, str]], **settings: Any) -> str:
        """`settings` are request fields such as `temperature`. One that is None is left to the server."""
        sendable = [{name: encodable(text) for name, text in message.items()} for message in messages]
        given = {name: value for name, value in settings.items() if value is not None}
        refused = set(self._refused)
        while True:
            response = self._remote.post({**_adapted(given, refused), "messages": sendable})
            named = _named(response.text, given) - refused if is_refusal(response) else None
            if not named:
                break
            refused |= named
        self._remote.require_success(response)
        if "temperature" in refused - self._refused:
            logger.warning("The model %r refuses the temperature asked for, and uses its own.", self.name)
        self._refused |= refused
        try:
            choice = response.json()["choices"][0]
            text, cut_short = choice["message"].get("content"), choice.get("finish_reason") == "length"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text, cut_short = None, False
        if cut_short and not text:
            raise ModelError(
                f"The model {self.name!r} used up its tokens before it answered. "
                "Reasoning counts towards them, so allow more."
            )
        if not isinstance(text, str):
            raise self._remote.unexpected_reply("a text message")
        return text

    def close(self) -> None:
        self._remote.close()


def _named(refusal: str, settings: Mapping[str, Any]) -> set[str]:
    """The settings that a refusal names, among those that reasoning models are known to refuse."""
    named = {name for name in ("temperature", "max_tokens") if name in settings and name in refusal}
    if "temperature" in named and not 0 <= settings["temperature"] <= _HIGHEST_TEMPERATURE:
        named.remove("temperature")  # no model takes it, so the caller should hear
    return named


def _adapted(settings: Mapping[str, Any], refused: set[str]) -> dict[str, Any]:
    adapted = {name: value for name, value in settings.items() if name not in refused}
    if "max_tokens" in refused and "max_tokens" in settings:
        adapted["max_completion_tokens"] = settings["max_tokens"]
    return adapted
