"""Choosing what fits in a token budget."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from mnemeter.context.rendering import BEARING, PINNED, PROFILE, SHELF, WORKING, Draft, Entry, joined, render
from mnemeter.model.blocks import OPENINGS
from mnemeter.model.errors import InvalidInput
from mnemeter.model.results import Context

Counter = Callable[[str], int]

# The most that each standing part may take before the question has had its turn.
_SHARES = {PINNED: 0.25, WORKING: 0.1, SHELF: 0.1}
_INSTRUCTIONS_SHARE = 0.25
_PROFILE_SHARE = 0.15
_PROFILE_TOKENS = 500
"""For all of its lines, so that with headings the profile stays under 600 whatever the budget."""
_MOST_MISSES = 30
_CUT_MARK = " [cut to fit]"


@dataclass(frozen=True, slots=True, kw_only=True)
class Material:
    """Everything that could go in, each list with its best first."""

    project: str
    instructions: str
    shelf_size: int
    profile: list[Entry]
    standing: dict[str, list[Entry]]
    """By section: what is wanted whatever the question."""
    relevant: list[Entry]


def assemble(material: Material, budget: int, count_tokens: Counter) -> Context:
    packer = _Packer(Draft(material.project, material.shelf_size), budget, count_tokens)
    packer.instruct(material.instructions, packer.limit(_INSTRUCTIONS_SHARE))
    for section, share in _SHARES.items():
        packer.fill(material.standing[section], packer.limit(share))
    packer.fill(material.profile, packer.limit(min(_PROFILE_SHARE, _PROFILE_TOKENS / 2 / max(budget, 1))))
    packer.fill(packer.within_profile_limit(packer.unseen(material.relevant)), budget)
    # Spare room goes to a part only if it then fits whole, so that the prefix seldom varies.
    whole = {"instructions": packer.accept(replace(packer.draft, instructions=material.instructions), budget)}
    for section in _SHARES:
        whole[section] = packer.add(packer.unseen(material.standing[section]), budget)
    whole[SHELF] = len(packer.draft.section(SHELF)) == material.shelf_size
    blocks = render(packer.draft)
    return Context(
        text=joined(blocks),
        blocks=blocks,
        tokens={name: packer.count(blocks.get(name, "")) for name in OPENINGS},
        total_tokens=packer.used,
        ids=tuple(dict.fromkeys(entry.id for entry in packer.draft.entries)),
        shortened=tuple(name for name, fitted in whole.items() if not fitted),
    )


class _Packer:
    """Holds only drafts whose whole text was counted, since a tokenizer's counts need not add up."""

    def __init__(self, draft: Draft, budget: int, count_tokens: Counter) -> None:
        self.draft = draft
        self.used = 0
        self._budget = budget
        self._count_tokens = count_tokens

    def count(self, text: str) -> int:
        tokens: object = self._count_tokens(text) if text else 0
        if isinstance(tokens, bool) or not isinstance(tokens, Integral) or int(tokens) < 0:
            raise InvalidInput(
                f"count_tokens must return a whole number from 0 up, and returned {str(tokens)[:40]}; "
                "for a tokenizer, pass lambda text: len(tokenizer.encode(text))."
            )
        return int(tokens)

    def limit(self, share: float) -> int:
        return min(self._budget, self.used + int(self._budget * share))

    def accept(self, draft: Draft, limit: int) -> bool:
        if draft == self.draft:
            return True
        if (tokens := self.count(joined(render(draft)))) > limit:
            return False
        self.draft, self.used = draft, tokens
        return True

    def add(self, entries: Sequence[Entry], limit: int) -> bool:
        return self.accept(replace(self.draft, entries=(*self.draft.entries, *entries)), limit)

    def unseen(self, entries: Sequence[Entry]) -> list[Entry]:
        seen = {entry.identity for entry in self.draft.entries}
        fresh: dict[str, Entry] = {}
        for entry in entries:
            if entry.identity not in seen:
                fresh.setdefault(entry.identity, entry)
        return list(fresh.values())

    def within_profile_limit(self, entries: Sequence[Entry]) -> list[Entry]:
        """Without the sentences of the profile that would take it past its limit."""
        room = _PROFILE_TOKENS - sum(self.count(entry.line) for entry in self.draft.section(PROFILE))
        kept = []
        for entry in entries:
            if (cost := self.count(entry.line) if entry.section == BEARING else 0) <= room or not cost:
                kept.append(entry)
                room -= cost
        return kept

    def fill(self, entries: Sequence[Entry], limit: int) -> None:
        """Add in order, passing over what is too long. Halving keeps the number of counts small."""
        runs, misses = [self.unseen(entries)], 0
        costs = {entry.identity: self.count(entry.line) - 1 for entry in runs[0]}  # about the least they add
        while runs and misses < _MOST_MISSES:
            run = runs.pop()
            if self.used + sum(costs[entry.identity] for entry in run) <= limit and self.add(run, limit):
                continue
            if len(run) == 1:
                misses += 1
            else:
                runs += [run[len(run) // 2 :], run[: len(run) // 2]]

    def instruct(self, text: str, limit: int) -> None:
        """Take the instructions, or the longest start of them that fits."""
        if self.accept(replace(self.draft, instructions=text), limit):
            return
        fits, too_long = 0, len(text)
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            if self.accept(replace(self.draft, instructions=text[:middle].rstrip() + _CUT_MARK), limit):
                fits = middle
            else:
                too_long = middle
