"""Codex's rollouts: JSONL, in which each turn stands once as an item and again as events."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from mnemeter.files.objects import Json
from mnemeter.model.blocks import strip_private, strip_reminders
from mnemeter.transfer.importers.reading import Item, Reading, Said
from mnemeter.transfer.importers.turns import Skip, as_object, label, moment, objects, texts, turn

if TYPE_CHECKING:
    from mnemeter.transfer.importers.sources import Source

# Codex's own tags are in snake case, but for a few. A pasted <div>…</div> is the user's.
_INJECTED = re.compile(
    r"# AGENTS\.md instructions.*|<(skill|[a-z]+(?:_[a-z]+)+|permissions instructions)(?: [^<>]*)?>.*</\1>"
    r"|<image(?: [^<>]*)?>|</image>",
    re.DOTALL | re.IGNORECASE,
)


def recognises(source: Source) -> bool:
    return any(
        (line.get("type") in ("session_meta", "response_item") and "payload" in line)
        or line == {"record_type": "state"}
        or {"id", "timestamp", "instructions"} <= line.keys() <= {"id", "timestamp", "instructions", "git"}
        for line in source.samples
    )


def read(source: Source, reading: Reading) -> Iterator[Item]:
    first = as_object(next(source.log(), None))
    header = as_object(first.get("payload")) if first.get("type") == "session_meta" else first
    thread, began = label(header.get("id") or source.path.stem), moment(header.get("timestamp"))
    for message in _conversation(source.log(reading.skip), _rolled_back(source.log()), reading.skip):
        yield Said(thread, {"at": began} | message)


def messages(lines: Iterable[Any], skip: Skip = lambda kind: None) -> list[Json]:
    """What was typed and answered in these parsed lines, which may be any stretch of a rollout.

    A message's id comes from its time, role and text. A rollback drops only what is among the lines given.
    """
    held = list(lines)
    return list(_conversation(held, _rolled_back(held), skip))


def _conversation(lines: Iterable[Any], rolled_back: set[int], skip: Skip) -> Iterator[Json]:
    seen = Counter[str]()
    for number, line in enumerate(map(as_object, lines)):
        if isinstance(said := _said(line), str):
            skip(said)
            continue
        said = said[0], strip_private(said[1])  # only now, as a private prompt counts in a rollback
        if not said[1]:
            skip("private turns")
            continue
        digest = blake2b(ascii((line.get("timestamp"), *said)).encode(), digest_size=12).hexdigest()
        seen[digest] += 1
        if number in rolled_back:
            skip("abandoned turns")
        else:
            yield turn(*said, id=f"{digest}-{seen[digest]}", at=moment(line.get("timestamp")))


def _rolled_back(lines: Iterable[Any]) -> set[int]:
    """The numbers of the lines that hold an undone prompt or an answer to it."""
    exchanges: list[list[int]] = []
    undone = set[int]()
    for number, line in enumerate(map(as_object, lines)):
        event = as_object(line.get("payload"))
        if event.get("type") == "thread_rolled_back" and isinstance(count := event.get("num_turns"), int):
            for _ in range(min(count, len(exchanges))):
                undone.update(exchanges.pop())
        elif not isinstance(said := _said(line), str):
            if said[0] == "user":
                exchanges.append([])
            if exchanges:
                exchanges[-1].append(number)
    return undone


def _said(line: Json) -> tuple[str, str] | str:
    """The line's role and text, or the kind of thing that it is instead."""
    # Files from before September 2025 hold bare items.
    item = as_object(line.get("payload")) if line.get("type") == "response_item" else line
    if item.get("type") != "message":
        return "lines that are no turn"
    role, content = item.get("role"), item.get("content")
    parts = [strip_reminders(part) for part in texts(content, "input_text", "output_text")]
    if role == "user":
        parts = [part for part in parts if not _INJECTED.fullmatch(part.strip())]
        if not any(parts) and any(part.get("type") == "input_image" for part in objects(content)):
            parts = ["[image]"]
    text = "\n".join(filter(None, parts))
    return (role, text) if text and role in ("user", "assistant") else "injected turns"
