"""Telling which of a call's messages a thread already holds, when they carry no ids.

A thread is a tree: each message names the one it followed, and an edited or regenerated turn
starts a branch. Where a call could be either a replay or new, a short match counts as new,
because a duplicate costs less than a loss.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from mnemeter.store.threads import Mark

_EXCHANGE = 2
"""A question and its answer: as many messages as may well recur by chance."""


def align(stored: Sequence[Mark], sent: Sequence[Mark]) -> tuple[int, list[int]]:
    """Where in `sent` the repeated messages start, and the `seq` of each."""
    if not stored or not sent:
        return 0, []
    branch = live_branch(stored)
    overlap = _overlap(branch, sent)
    matched = _earlier_run(stored, sent, len(overlap)) or overlap
    if not matched and (offset := _offset_within(sent, branch)):
        return offset, [mark.seq for mark in branch]
    return 0, [mark.seq for mark in matched]


def live_branch(stored: Sequence[Mark]) -> list[Mark]:
    """The conversation that leads to the latest message with no reply, oldest first."""
    answered = {mark.parent for mark in stored}
    by_seq: dict[int | None, Mark] = {mark.seq: mark for mark in stored}
    mark = next((mark for mark in reversed(stored) if mark.seq not in answered), None)
    branch = []
    while mark is not None:
        branch.append(mark)
        mark = by_seq.get(mark.parent)
    return branch[::-1]


def _overlap(branch: list[Mark], sent: Sequence[Mark]) -> list[Mark]:
    """The longest end of the branch that opens the call: a transcript, a window or a retry."""
    for count in range(min(len(branch), len(sent)), 0, -1):
        if _repeats(branch, len(branch) - count, sent, 0, count):
            return branch[-count:]
    return []


def _earlier_run(stored: Sequence[Mark], sent: Sequence[Mark], overlap: int) -> list[Mark]:
    """The longest convincing match elsewhere: a late replay, or the part before an edit."""
    replies: dict[int | None, list[Mark]] = defaultdict(list)
    for mark in reversed(stored):
        replies[mark.parent].append(mark)
    # A time that many messages share, such as a day's date, singles out none of them.
    times = Counter(mark.at for mark in stored)
    best: list[Mark] = []
    for first in stored:
        length = max(overlap, len(best))
        if length in (len(sent), len(stored)):
            break
        if not _same(first, sent[0], lone=len(sent) == 1):
            continue
        run = _follow(first, replies, sent)
        if len(run) > length and (
            len(run) > overlap + _EXCHANGE
            or (len(run) == _EXCHANGE and not overlap and first.parent is None)
            or any(
                _same_id(old, new) or (new.at is not None and times[new.at] == 1 and new.at == old.at)
                for old, new in zip(run, sent, strict=False)
            )
        ):
            best = run
    return best


def _follow(first: Mark, replies: dict[int | None, list[Mark]], sent: Sequence[Mark]) -> list[Mark]:
    run = [first]
    while len(run) < len(sent):
        reply = next((mark for mark in replies[run[-1].seq] if _same(mark, sent[len(run)])), None)
        if reply is None:
            break
        run.append(reply)
    return run


def _offset_within(sent: Sequence[Mark], branch: Sequence[Mark]) -> int:
    """Where the whole branch lies in a transcript that reaches further back; 0 if nowhere."""
    if len(branch) < _EXCHANGE or branch[0].parent is not None:
        return 0
    offsets = range(1, len(sent) - len(branch) + 1)
    return next((offset for offset in offsets if _repeats(branch, 0, sent, offset, len(branch))), 0)


def _repeats(stored: Sequence[Mark], start: int, sent: Sequence[Mark], offset: int, count: int) -> bool:
    # The last pair first: it is the one that differs in a long run of equal messages.
    return all(
        _same(stored[start + step % count], sent[offset + step % count], lone=len(sent) == 1)
        for step in range(-1, count - 1)
    )


def _same_id(stored: Mark, sent: Mark) -> bool:
    return sent.identity is not None and sent.identity == stored.identity


def _same(stored: Mark, sent: Mark, *, lone: bool = False) -> bool:
    """Equal content is the same message unless an id or a time tells them apart."""
    if stored.content != sent.content or _same_id(stored, sent):
        return _same_id(stored, sent)
    return all(
        new is None or new == old or (old is None and not lone)
        for old, new in ((stored.identity, sent.identity), (stored.at, sent.at))
    )
