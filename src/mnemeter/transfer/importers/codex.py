"""Codex's rollouts: JSONL, in which each turn stands once as an item and again as events."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from mnemeter.files.objects import Json
from mnemeter.model.blocks import strip_private, strip_reminders
from mnemeter.transfer.importers.turns import Skip, as_object, moment, objects, texts, turn

# Codex's own tags are in snake case, but for a few. A pasted <div>…</div> is the user's.
_INJECTED = re.compile(
    r"# AGENTS\.md instructions.*|<(skill|[a-z]+(?:_[a-z]+)+|permissions instructions)(?: [^<>]*)?>.*</\1>"
    r"|<image(?: [^<>]*)?>|</image>",
    re.DOTALL | re.IGNORECASE,
)


def messages(lines: Iterable[Any], skip: Skip = lambda kind: None) -> list[Json]:
    """What was typed and answered in these parsed lines, which may be any stretch of a rollout.

    A message's id comes from its time, role and text. A rollback drops only what is among the lines given.
    """
    said: list[Json] = []
    prompts: list[int] = []
    seen = Counter[str]()
    for line in map(as_object, lines):
        # Files from before September 2025 hold bare items.
        item = as_object(line.get("payload")) if line.get("type") in ("response_item", "event_msg") else line
        if item.get("type") == "thread_rolled_back" and isinstance(count := item.get("num_turns"), int):
            for _ in range(min(count, len(prompts))):
                start = prompts.pop()
                while len(said) > start:
                    said.pop()
                    skip("abandoned turns")
            continue
        role = item.get("role")
        if item.get("type") != "message" or line.get("type") == "event_msg":
            skip("lines that are no turn")
            continue
        parts = [strip_reminders(part) for part in texts(item.get("content"), "input_text", "output_text")]
        if role == "user":
            parts = [part for part in parts if not _INJECTED.fullmatch(part.strip())]
            if not any(parts) and "input_image" in _kinds(item):
                parts = ["[image]"]
        if role not in ("user", "assistant") or not (text := strip_private("\n".join(filter(None, parts)))):
            skip("injected turns")
            continue
        if role == "user":
            prompts.append(len(said))
        digest = blake2b(ascii((line.get("timestamp"), role, text)).encode(), digest_size=12).hexdigest()
        seen[digest] += 1
        said.append(turn(role, text, id=f"{digest}-{seen[digest]}", at=moment(line.get("timestamp"))))
    return said


def _kinds(item: Json) -> list[object]:
    return [part.get("type") for part in objects(item.get("content"))]
