"""Invented users, each of whom says a few labelled things in weeks of unrelated chat."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from mnemeter import Memory

Item = dict[str, str]
Said = tuple[float, str]
"""How far through the chat, from 0 to 1, and the user's message."""

HELD_OUT = Path(__file__).with_name("held_out.jsonl")
"""Model-written and model-labelled. Nothing may be fitted or tuned on it."""

_ITEMS_A_USER = 12
_THREADS = 6
_BETWEEN_THREADS = timedelta(weeks=1)


def read_items(path: Path) -> dict[str, list[Item]]:
    """By type: fact, non-fact, change, both (two facts that both hold) and filler."""
    items: dict[str, list[Item]] = {}
    for item in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        items.setdefault(item["type"], []).append(item)
    return items


def runs(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """The items of one run do not contradict each other, so one person can say them all."""
    return (items[start : start + _ITEMS_A_USER] for start in range(0, len(items), _ITEMS_A_USER))


def spread(messages: Sequence[str], start: float = 0, end: float = 1) -> list[Said]:
    return [(start + (end - start) * (n + 0.5) / len(messages), text) for n, text in enumerate(messages)]


def chat(user: Memory, said: Sequence[Said], filler: Sequence[Item], *, seed: str, now: datetime) -> Item:
    """Store the messages among the filler, in weekly threads before `now`. Returns each text's id."""
    shuffled = Random(seed).sample(filler, len(filler))
    exchanges = [(n / len(filler), [one["message"], one["reply"]]) for n, one in enumerate(shuffled)]
    exchanges += [(place, [text]) for place, text in said]
    threads: dict[int, list[tuple[str, str]]] = {}
    for place, texts in sorted(exchanges):
        threads.setdefault(int(place * _THREADS), []).extend(zip(("user", "assistant"), texts, strict=False))
    ids = {}
    for week, turns in threads.items():
        start = now - (_THREADS - week) * _BETWEEN_THREADS
        messages = [
            {"role": role, "content": text, "at": start + timedelta(minutes=n)}
            for n, (role, text) in enumerate(turns)
        ]
        records = user.add_messages(messages, thread=f"week-{week + 1}")
        ids.update({text: record.id for (_, text), record in zip(turns, records, strict=True)})
    return ids
