"""Time a client that resends its whole thread on every turn. Exits with 1 if a target is missed."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from mnemeter import Memory

Transcript = list[dict[str, str]]

_TURNS = 9
_TARGET_SECONDS = 0.15
_TARGET_GROWTH = 20


def varied(number: int) -> dict[str, str]:
    text = f"About order {number}: the parcel left the depot on day {number % 28} and is due this week."
    return {"role": ("user", "assistant")[number % 2], "content": text}


def repetitive(number: int) -> dict[str, str]:
    return {"role": ("user", "assistant")[number % 2], "content": ("go on", "Done.")[number % 2]}


def turn_seconds(memory: Memory, size: int, say: Callable[[int], dict[str, str]], *, edits: bool) -> float:
    """The median time of a call that adds two messages, and perhaps edits an early one."""
    view = memory.scope(user=f"{say.__name__}-{size}-{edits}")
    transcript: Transcript = [say(number) for number in range(size)]
    view.add_messages(transcript, thread="long")
    times = []
    for turn in range(_TURNS):
        transcript += [say(len(transcript)), say(len(transcript) + 1)]
        if edits:
            transcript[size // 3] = transcript[size // 3] | {"content": f"Edit number {turn}."}
        started = time.perf_counter()
        view.add_messages(transcript, thread="long")
        times.append(time.perf_counter() - started)
    page = view.list(limit=10_000)
    stored = len(page)
    while page.cursor:
        page = view.list(limit=10_000, cursor=page.cursor)
        stored += len(page)
    if stored != len(transcript) + edits * _TURNS:
        sys.exit(f"{len(transcript):,} messages and {edits * _TURNS} edits became {stored:,} records.")
    return median(times)


def figures(memory: Memory, size: int) -> Iterator[tuple[str, bool]]:
    for name, say, edits in (
        ("Whole thread", varied, False),
        ("One edit a turn", varied, True),
        ("Repetitive, one edit a turn", repetitive, True),
    ):
        small, large = (turn_seconds(memory, count, say, edits=edits) for count in (size // 10, size))
        met = large / small <= _TARGET_GROWTH and (edits or large <= _TARGET_SECONDS)
        yield f"{name}: {large:.3f} s at {size:,} messages, {large / small:.1f}x the time at a tenth", met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--embedder", help="default: the store's default")
    options = parser.parse_args()
    missed = False
    with (
        TemporaryDirectory() as folder,
        Memory(Path(folder, "thread.db"), embedder=options.embedder) as memory,
    ):
        for line, met in figures(memory, options.messages):
            print(line if met else f"{line}  MISSED")
            missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
