"""A language model behind an OpenAI-compatible endpoint: messages in, text out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mnemeter.model.errors import MnemeterError
from mnemeter.remote import ENDPOINT_PREFIX, RemoteModel, Service


class ModelError(MnemeterError):
    """The language model cannot be reached, refused the request, or gave no usable reply."""


_CHAT = Service("model", "/chat/completions", "MNEMETER_MODEL_URL", "MNEMETER_MODEL_API_KEY", ModelError)


class ChatModel:
    def __init__(self, spec: str, *, timeout: float = 120.0) -> None:
        """`spec` is MODEL or MODEL@URL, with or without `openai:` before it."""
        self._remote = RemoteModel(_CHAT, spec.removeprefix(ENDPOINT_PREFIX), timeout)
        self.name = self._remote.name

    def complete(self, messages: Sequence[Mapping[str, str]], **settings: Any) -> str:
        """`settings` are request fields such as `temperature`. One that is None is left to the server."""
        # A lone surrogate cannot be sent as UTF-8.
        sendable = [
            {name: text.encode(errors="replace").decode() for name, text in message.items()}
            for message in messages
        ]
        given = {name: value for name, value in settings.items() if value is not None}
        response = self._remote.post({**given, "messages": sendable})
        try:
            text = response.json()["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            text = None
        if not isinstance(text, str):
            raise self._remote.unexpected_reply("a text message")
        return text

    def close(self) -> None:
        self._remote.close()
