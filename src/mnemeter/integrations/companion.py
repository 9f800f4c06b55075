"""Memory around a model call, alike in every stack: context before it, and the new turns after it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mnemeter.api.hosting import view_of
from mnemeter.api.memory import Memory
from mnemeter.context.loading import checked_budget
from mnemeter.files.spelled_times import parse_zone
from mnemeter.integrations.sensitivity import highest_sensitivity
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.message_parts import as_mapping
from mnemeter.model.messages import parse_messages
from mnemeter.model.scope import SENSITIVITIES, level

Turn = Mapping[str, Any]
"""A message as a dict with a `role`, in any shape that `add_messages` takes."""

LOWEST = SENSITIVITIES[0]

_QUERY_CHARACTERS = limits.QUERY_BYTES // 4
_WORDLESS_QUERY = "?"
_CUT_MARK = "\n[cut: over the size limit]"
_RECENT_TURNS = 20

_log = logging.getLogger("mnemeter.integrations")


@dataclass(frozen=True, slots=True)
class Briefing:
    text: str = ""
    place: int = 0
    """That of the user's last message. Just before it, the text spoils no cached prefix or tool call."""
    ids: tuple[str, ...] = ()


def _warn(step: str, error: Exception) -> None:
    _log.warning("%s failed, and the agent goes on. %s: %s", step, type(error).__name__, error)


class Companion:
    """Safe to share between threads. Unless it is strict, a failure is logged and counted, not raised."""

    def __init__(
        self,
        *,
        budget: int = 2000,
        capture: bool = True,
        sensitivity: str = "low",
        timezone: str | None = None,
        strict: bool = False,
        log: Callable[[str, Exception], None] = _warn,
    ) -> None:
        # Checked now: later, a wrong setting would pass for a failure of memory.
        self._budget = checked_budget(budget)
        self._capture = checks.flag(capture, "capture")
        self._sensitivity = checks.choice(sensitivity, "sensitivity", SENSITIVITIES)
        if isinstance(timezone, str):
            parse_zone(timezone)
        self._timezone = timezone
        self._strict = checks.flag(strict, "strict")
        self._log = log
        self._counting = threading.Lock()
        self.failures = 0

    def brief(self, view: Memory, messages: Sequence[Turn], thread: str | None) -> Briefing:
        """The context for what the user said last, without what `messages` hold already."""
        asked = last_question(messages)
        with self.guarded("load_context"):
            said = parse_messages(_storable(messages[asked.start : asked.stop]))
            query = "\n".join(message.text for message in said)[-_QUERY_CHARACTERS:].strip()
            context = view.load_context(
                query or _WORDLESS_QUERY,
                thread=thread,
                budget=self._budget,
                history=_storable(messages[-limits.MESSAGES :]),
                timezone=self._timezone,
            )
            return Briefing(context.text, asked[-1] if asked else _after_instructions(messages), context.ids)
        return Briefing()

    def sensitivity_of(self, view: Memory, briefing: Briefing) -> str:
        """The highest in a briefing, for `save`. If it cannot be read, the highest that it could be."""
        ceiling = view_of(view).max_level
        with self.guarded("get"):
            return highest_sensitivity(view, briefing.ids if self._capture and ceiling else (), [LOWEST])
        return SENSITIVITIES[ceiling]

    def save(self, view: Memory, turns: Sequence[Turn], thread: str, shown: Iterable[str]) -> None:
        """Store new turns. Each has an `id`, so saving it again is harmless and repeated words are kept.

        A reply may repeat anything that the model was `shown`, in this turn or an earlier one.
        """
        if not self._capture or not turns:
            return
        with self.guarded("add_messages"):
            earlier = view.list(types=["episodic"], thread=thread, limit=_RECENT_TURNS)
            replies = max([self._sensitivity, *shown, *(turn.sensitivity for turn in earlier)], key=level)
            for secrecy, run in groupby(turns, lambda one: self._sensitivity if is_users(one) else replies):
                view.add_messages(_storable(list(run)), thread=thread, sensitivity=secrecy)

    @contextmanager
    def guarded(self, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # an embedder is anyone's code
            with self._counting:
                self.failures += 1
            if self._strict:
                raise
            self._log(step, error)


def require_memory(view: object) -> Memory:
    if not isinstance(view, Memory):
        raise InvalidInput(
            f"Expected a Memory or one of its scopes, not {type(view).__name__}. Async code passes one too."
        )
    return view


def is_users(message: Turn) -> bool:
    return message.get("role") == "user"


def last_question(messages: Sequence[Turn]) -> range:
    """The places of the last run of the user's messages."""
    end = len(messages)
    while end and not is_users(messages[end - 1]):
        end -= 1
    start = end
    while start and is_users(messages[start - 1]):
        start -= 1
    return range(start, end)


def _after_instructions(messages: Sequence[Turn]) -> int:
    others = (n for n, message in enumerate(messages) if message.get("role") not in ("system", "developer"))
    return next(others, len(messages))


def _storable(value: Any) -> Any:
    """What people and models say is not the developer's to mend, so it is made to fit, not refused."""
    if isinstance(value, str):
        text = checks.encodable(value).replace("\0", "\u2400")
        if len(text) > limits.TEXT_BYTES // 4 and len(data := text.encode()) > limits.TEXT_BYTES:
            return data[: limits.TEXT_BYTES - len(_CUT_MARK)].decode(errors="ignore") + _CUT_MARK
        return text
    if isinstance(value, list | tuple):
        return [_storable(part) for part in value]
    if isinstance(value := as_mapping(value), Mapping):
        return {name: _storable(part) for name, part in value.items()}
    return value
