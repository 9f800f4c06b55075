"""Reading the assistant's message out of a chat completion, whole or streamed. Odd input gives none."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

_ODD = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_DONE = re.compile(rb"data: ?\[DONE\]\s*")


def whole_reply(body: bytes) -> dict[str, Any] | None:
    with suppress(*_ODD):
        return {"content": None, **json.loads(body)["choices"][0]["message"], "role": "assistant"}
    return None


class StreamedReply:
    """The first choice of a stream of server-sent events, put together as it passes."""

    def __init__(self) -> None:
        self.done = False
        self._held = bytearray()
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> bytes:
        """The lines that are now whole, up to the end mark."""
        self._held += chunk
        if b"\n" not in chunk and b"\r" not in chunk:
            return b""
        size = 0
        for line in self._held.splitlines(keepends=True):
            if not line.endswith((b"\n", b"\r")):
                break
            if _DONE.fullmatch(line):
                self.done = self._held.endswith((b"\n\n", b"\r\r", b"\r\n\r\n"))
                break
            if line.startswith(b"data:"):
                self._data.append(bytes(line[5:]))
            size += len(line)
        lines = bytes(self._held[:size])
        del self._held[:size]
        return lines

    def rest(self) -> bytes:
        return bytes(self._held)

    def message(self) -> dict[str, Any] | None:
        """None unless the reply came to its end."""
        texts: list[str] = []
        calls: dict[object, dict[str, list[str]]] = defaultdict(lambda: {"name": [], "arguments": []})
        finished = bool(_DONE.match(self._held))
        for data in self._data:
            with suppress(*_ODD):
                if (event := json.loads(data)).get("error"):
                    return None
                for choice in (one for one in event["choices"] if not one.get("index")):
                    finished = finished or bool(choice.get("finish_reason"))
                    delta = choice["delta"]
                    texts += _texts(delta.get("content"), delta.get("refusal"))
                    texts += _texts((delta.get("audio") or {}).get("transcript"))
                    older = [{"function": delta["function_call"]}] if delta.get("function_call") else []
                    for call in delta.get("tool_calls") or older:
                        for name, pieces in calls[call.get("index", call.get("id"))].items():
                            pieces += _texts((call.get("function") or {}).get(name))
        made = [{"function": {name: "".join(text) for name, text in call.items()}} for call in calls.values()]
        return {"role": "assistant", "content": "".join(texts), "tool_calls": made} if finished else None


def _texts(*values: object) -> list[str]:
    return [value for value in values if isinstance(value, str)]
