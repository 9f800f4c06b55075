"""Telling which of a call's messages a thread already holds, when they carry no ids."""

from __future__ import annotations

from collections.abc import Sequence

from mnemeter.store.threads import Mark


def align(stored: Sequence[Mark], sent: Sequence[Mark]) -> list[int]:
    """The `seq` of each leading message of `sent` that repeats the stored thread.

    Usually the call starts with the thread's end: a whole transcript, a sliding window or a retry.
    Failing that, it may lie wholly inside the thread (a late replay), or branch off from it (an
    edited or regenerated turn), or reach further back than the thread does.
    """
    if not stored or not sent:
        return []
    runs = _common_runs([mark.content for mark in sent], [mark.content for mark in stored])
    at_end = [start for start, run in enumerate(runs) if start + run == len(stored)]
    for start in at_end:
        if _agree(stored, start, sent, runs[start]):
            matched = [mark.seq for mark in stored[start:]]
            break
    else:
        matched = []
    # One message that matches somewhere earlier is a new "ok", unless its time says otherwise.
    for start in sorted(range(len(stored)), key=lambda start: -runs[start]):
        run = runs[start]
        if run <= len(matched):
            break
        timed = sent[0].at is not None and sent[0].at == stored[start].at
        if (timed or (run > 1 and (start == 0 or run > 2))) and _agree(stored, start, sent, run):
            matched = [mark.seq for mark in stored[start : start + run]]
            rest = sent[run:]
            return matched + (
                align(stored[start + run :], rest) if _continues(stored, start + run, rest) else []
            )
    return matched


def _continues(stored: Sequence[Mark], start: int, rest: Sequence[Mark]) -> bool:
    """After a branch, the new branch lies further on in the thread."""
    return bool(rest) and any(mark.content == rest[0].content for mark in stored[start:])


def _agree(stored: Sequence[Mark], start: int, sent: Sequence[Mark], count: int) -> bool:
    return all(_same(stored[start + offset], sent[offset], lone=len(sent) == 1) for offset in range(count))


def _same(stored: Mark, sent: Mark, *, lone: bool) -> bool:
    """Equal content is the same message unless an id or a time tells them apart."""
    return all(
        new is None or new == old or (old is None and not lone)
        for old, new in ((stored.identity, sent.identity), (stored.at, sent.at))
    )


def _common_runs(pattern: list[int], text: list[int]) -> list[int]:
    """For each place in `text`, how far it matches the start of `pattern` (the Z algorithm)."""
    joined = [*pattern, None, *text]
    runs = [0] * len(joined)
    left = right = 0
    for place in range(1, len(joined)):
        run = min(right - place, runs[place - left]) if place < right else 0
        while place + run < len(joined) and joined[run] == joined[place + run]:
            run += 1
        runs[place] = run
        if place + run > right:
            left, right = place, place + run
    return runs[len(pattern) + 1 :]
