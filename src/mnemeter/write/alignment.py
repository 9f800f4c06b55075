"""Telling which of a call's messages a thread already holds, when they carry no ids.

A thread is a tree: each message names the one it followed, and a regenerated turn starts a branch.
Clients resend transcripts with parts cut, edited or summarised, so the work is to find where the
call's old messages end. All after that is new; before it, only what the thread has never held.
Where a call could be either a replay or new, a short match counts as new, because a duplicate
costs less than a loss.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import NamedTuple

from mnemeter.model.messages import Message
from mnemeter.store.threads import Mark

_EXCHANGE = 2
"""A question and its answer: as many messages as may well recur by chance."""
_CERTAIN = 8
"""As many messages as do not."""
_REMARK_CHARACTERS = 24
"""A user's message this short, such as "yes, go ahead", may be said again at any time."""
_PLACES_TRIED = 4
_RUN_COMPARED = 16
_FULL_TRIES = 8
"""Bounds the search in a repetitive thread, where every message is a possible start."""


class _Run(NamedTuple):
    """Messages that follow each other both in the call and in the thread."""

    start: int
    marks: list[Mark]
    in_place: bool = True
    """Whether as many messages come between it and the last run in the call as in the thread."""
    onward: bool = True
    """Whether it lies further along the live branch than the last run."""

    @property
    def end(self) -> int:
        return self.start + len(self.marks)


def align(
    stored: Sequence[Mark], branch: list[Mark], sent: Sequence[Mark], messages: Sequence[Message]
) -> dict[int, int]:
    """The `seq` of each message that the thread holds, by its place in `sent`. `branch` is the live one."""
    if not stored or not sent:
        return {}
    if len(branch) <= len(sent) and _repeats(branch, sent) and branch[0].parent is None:
        return {place: mark.seq for place, mark in enumerate(branch)}  # the usual whole transcript
    return _Alignment(stored, branch, sent, messages).matches()


class _Alignment:
    def __init__(
        self, stored: Sequence[Mark], branch: list[Mark], sent: Sequence[Mark], messages: Sequence[Message]
    ) -> None:
        self._stored, self._branch, self._messages = stored, branch, messages
        by_id = {mark.identity: mark for mark in stored if mark.identity is not None}
        self._sent = [mark if mark.identity is None else by_id.get(mark.identity, mark) for mark in sent]
        self._by_seq: dict[int | None, Mark] = {mark.seq: mark for mark in stored}
        self._depth = {mark.seq: depth for depth, mark in enumerate(branch)}
        self._depths: dict[int, list[int]] = defaultdict(list)
        for depth, mark in enumerate(branch):
            self._depths[mark.content].append(depth)
        self._replies: dict[int | None, list[Mark]] = defaultdict(list)
        self._alike: dict[object, list[Mark]] = defaultdict(list)
        for mark in stored:
            if mark.parent != mark.seq:
                self._replies[mark.parent].append(mark)
            self._alike[mark.content].append(mark)
            self._alike[mark.content, mark.identity, mark.at].append(mark)
        said = Counter(map(_likeness, self._sent))
        self._unique = {
            place: alike[0]
            for place, mark in enumerate(self._sent)
            if said[key := _likeness(mark)] == 1 and len(alike := self._alike.get(key, [])) == 1
        }
        """The messages that the call and the thread each hold once."""

    def matches(self) -> dict[int, int]:
        shared = _shared_endings(self._branch, self._sent)
        overlap = self._overlap(shared)
        opening = self._earlier_run(len(overlap)) or overlap
        best = self._walk([_Run(0, opening)]) if opening else []
        if len(opening) < len(self._sent):
            for rival in (self._walk([]), self._ending(shared)):
                if self._is_resend(rival) and self._beats(rival, best):
                    best = rival
        return self._filled(best)

    def _overlap(self, shared: list[int]) -> list[Mark]:
        """The longest end of the branch that opens the call: a transcript, a window or a retry."""
        branch, sent = self._branch, self._sent
        counts = (
            count
            for count in range(len(sent), 0, -1)
            if shared[count] == count
            and _same(branch[-1], sent[count - 1])
            and _same(branch[-count], sent[0])
        )
        endings = (branch[-count:] for count in islice(counts, _FULL_TRIES))
        return next((ending for ending in endings if _repeats(ending, sent)), [])

    def _earlier_run(self, overlap: int) -> list[Mark]:
        """The longest convincing opening elsewhere: a late replay, or the part before an edit."""
        sent = self._sent
        # A time that many messages share, such as a day's date, singles out none of them.
        times = Counter(mark.at for mark in self._stored)
        best: list[Mark] = []
        steps = _FULL_TRIES * (len(sent) + len(self._stored))
        for first in self._alike.get(sent[0].content, ()):
            length = max(overlap, len(best))
            if length == len(sent) or steps < 0:
                break
            if not _same(first, sent[0], lone=len(sent) == 1):
                continue
            run = self._follow(first, 0, len(sent), set())
            steps -= len(run)
            if len(run) > length and (
                len(run) > overlap + _EXCHANGE
                or (len(run) == _EXCHANGE and not overlap and first.parent is None)
                or any(
                    (new.identity is not None and new.identity == old.identity)
                    or (new.at is not None and times[new.at] == 1 and new.at == old.at)
                    for old, new in zip(run, sent, strict=False)
                )
            ):
                best = run
        return best

    def _ending(self, shared: list[int]) -> list[_Run]:
        """The longest end of the branch anywhere in the call, as after a summary."""
        length = max(shared)
        start = shared.index(length) - length
        marks = self._branch[len(self._branch) - length :]
        found = length and _repeats(marks, self._sent, start)
        return [_Run(start, marks, in_place=start == len(self._branch) - length)] if found else []

    def _walk(self, opening: list[_Run]) -> list[_Run]:
        """Follow the call along the thread, stepping over what was changed, added or left out."""
        runs, used = list(opening), set[int]()
        place, left, depth = 0, 0, -1
        run = runs[0] if runs else None
        while True:
            if run is not None:
                used.update(mark.seq for mark in run.marks)
                depth = next((self._depth[m.seq] for m in reversed(run.marks) if m.seq in self._depth), depth)
                place = left = run.end
            if place >= len(self._sent) or depth == len(self._branch) - 1:
                break
            run = max(self._resumptions(place, left, depth, used), key=lambda one: one[0], default=(0, None))[
                1
            ]
            if run is None:
                place += _PLACES_TRIED
            else:
                run = self._extended(run, left, used)
                runs.append(run)
        while len(runs) > len(opening) and not self._can_end(runs[-1]):
            runs.pop()
        return runs

    def _resumptions(self, first: int, left: int, depth: int, used: set[int]) -> Iterator[tuple[int, _Run]]:
        """Runs that could come next, with their merits. The last ended before `left`, at `depth`."""
        for place in range(first, min(first + _PLACES_TRIED, len(self._sent))):
            depths = self._depths.get(self._sent[place].content, [])
            expected = depth + 1 + place - left
            nearest = (bisect_left(depths, start) for start in (expected, depth + 1))
            marks = [self._branch[depths[index]] for index in nearest if index < len(depths)]
            for mark in dict.fromkeys([*marks, self._unique.get(place)]):
                if mark is None or mark.seq in used or not _same(mark, self._sent[place]):
                    continue
                found = self._depth.get(mark.seq, -1)
                marks = self._follow(mark, place, _RUN_COMPARED, used)
                run = _Run(place, marks, in_place=found == expected, onward=found > depth)
                # In a row of equal messages an edit looks like an insertion; the edit loses nothing.
                merit = len(marks) + (place - first if run.in_place else 0)
                sure = (run.onward and place in self._unique) or (run.in_place and place == left)
                yield _RUN_COMPARED if sure else min(merit, _RUN_COMPARED), run

    def _extended(self, run: _Run, left: int, used: set[int]) -> _Run:
        """The run at its full length, both ways."""
        start, marks = run.start, self._follow(run.marks[0], run.start, len(self._sent), used)[::-1]
        while start > left and (parent := self._parent(marks[-1], start - 1, used)):
            marks.append(parent)
            start -= 1
        return run._replace(start=start, marks=marks[::-1])

    def _parent(self, mark: Mark, place: int, used: set[int]) -> Mark | None:
        """The message that `mark` followed, if it is the one at `place`."""
        parent = self._by_seq.get(mark.parent) if mark.parent != mark.seq else None
        return parent if parent and parent.seq not in used and _same(parent, self._sent[place]) else None

    def _follow(self, first: Mark, start: int, most: int, used: set[int]) -> list[Mark]:
        run = [first]
        for place in range(start + 1, min(start + most, len(self._sent))):
            for reply in reversed(self._replies.get(run[-1].seq, ())):
                if _same(reply, self._sent[place]) and reply.seq not in used:
                    run.append(reply)
                    break
            else:
                break
        return run

    def _can_end(self, run: _Run) -> bool:
        """Whether the last run is more than new messages that happen to read like old ones."""
        if len(run.marks) > _EXCHANGE:
            return run.onward or run.marks[-1].seq not in self._depth or self._is_latest([run])
        if run.onward and not all(map(self._is_remark, range(run.start, run.end))):
            return True
        # What is left is a user's "ok", which may as well replace the turns that it seems to skip.
        alone = len(run.marks) == 1 and run.end == len(self._sent) and not run.in_place
        return self._is_latest([run]) and self._uniques([run]) > 0 and not alone

    def _is_resend(self, runs: list[_Run]) -> bool:
        """Whether runs show the call to be a transcript, though its opening does not."""
        if not runs:
            return False
        score, uniques, last = self._score(runs), self._uniques(runs), runs[-1]
        whole = len(last.marks) == len(self._branch) >= _EXCHANGE and self._branch[0].parent is None
        if uniques >= _CERTAIN or (whole and self._is_latest(runs)):
            return True
        continued = last.end < len(self._sent)
        if not (uniques and continued) and not any(self._messages[p].role == "user" for p in _places(runs)):
            return False  # an agent may answer a new request just as it did the last
        if not self._is_latest(runs):
            return score > _EXCHANGE and 2 * score > len(self._sent) + 1
        if score > _EXCHANGE:
            return 2 * score > last.end + 1 or uniques > 1 or (uniques > 0 and continued)
        changed = last.end - score
        return uniques > 0 and changed < 2 * score and score + continued + last.in_place > _EXCHANGE

    def _beats(self, rival: list[_Run], best: list[_Run]) -> bool:
        if not self._is_latest(best):
            return self._score(rival) > self._score(best)
        if not self._is_latest(rival) and self._uniques(rival) < _CERTAIN:
            return False
        margin = 0 if rival[0].start == 0 and rival[0].in_place else _EXCHANGE
        return self._score(rival) > self._score(best) + margin

    def _score(self, runs: list[_Run]) -> int:
        """Messages matched. With few words in use any two threads share short runs, so jumps cost."""
        jumps = 0 if self._uniques(runs) > 1 else sum(not run.in_place for run in runs[1:])
        lengths = [len(run.marks) for run in runs]
        return max([0, sum(lengths) - _CERTAIN * jumps, *lengths])

    def _uniques(self, runs: list[_Run]) -> int:
        return sum(place in self._unique for place in _places(runs))

    def _is_latest(self, runs: list[_Run]) -> bool:
        return bool(runs) and runs[-1].marks[-1].seq == self._branch[-1].seq

    def _is_remark(self, place: int) -> bool:
        message = self._messages[place]
        return message.role == "user" and len(message.text) <= _REMARK_CHARACTERS

    def _filled(self, runs: list[_Run]) -> dict[int, int]:
        """The runs, and each message before or between them that the thread holds somewhere else."""
        matched = {place: mark for run in runs for place, mark in enumerate(run.marks, run.start)}
        used = {mark.seq for mark in matched.values()}
        oldest = self._depth.get(runs[0].marks[0].seq, -1) if runs else -1
        for before, run in zip([None, *runs], runs, strict=False):
            for place in reversed(range(before.end if before else 0, run.start)):
                mark = self._parent(matched[place + 1], place, used) if place + 1 in matched else None
                mark = mark or self._spare(self._sent[place], used)
                # An "ok" from before the window is not the one that was put inside it.
                if mark and not (
                    before and self._is_remark(place) and self._depth.get(mark.seq, oldest) < oldest
                ):
                    matched[place] = mark
                    used.add(mark.seq)
        return {place: mark.seq for place, mark in matched.items()}

    def _spare(self, sent: Mark, used: set[int]) -> Mark | None:
        for key in (_likeness(sent), (sent.content, None, None)):
            alike = self._alike.get(key, [])
            while alike and alike[-1].seq in used:
                alike.pop()
            if alike:
                return alike[-1]
        return None


def _places(runs: list[_Run]) -> Iterator[int]:
    return (place for run in runs for place in range(run.start, run.end))


def _likeness(mark: Mark) -> object:
    bare = mark.identity is None and mark.at is None
    return mark.content if bare else (mark.content, mark.identity, mark.at)


def _shared_endings(branch: Sequence[Mark], sent: Sequence[Mark]) -> list[int]:
    """For each `count`, how many last messages `sent[:count]` shares with the branch: the Z algorithm."""
    ending = [mark.content for mark in reversed(branch[-len(sent) :])]
    text = [*ending, None, *(mark.content for mark in reversed(sent))]
    lengths = [0] * len(text)
    left = right = 0
    for start in range(1, len(text)):
        length = min(right - start, lengths[start - left]) if start < right else 0
        while start + length < len(text) and text[length] == text[start + length]:
            length += 1
        lengths[start] = length
        if start + length > right:
            left, right = start, start + length
    return [0, *reversed(lengths[len(ending) + 1 :])]


def _repeats(stored: Sequence[Mark], sent: Sequence[Mark], start: int = 0) -> bool:
    return all(map(_same, stored, islice(sent, start, None), repeat(len(sent) == 1)))


def _same(stored: Mark, sent: Mark, lone: bool = False) -> bool:
    """Equal content is the same message unless an id or a time tells them apart."""
    if sent.identity is not None:
        if sent.identity == stored.identity:
            return True
        if lone or stored.identity is not None:
            return False
    return stored.content == sent.content and (
        sent.at is None or sent.at == stored.at or (stored.at is None and not lone)
    )
