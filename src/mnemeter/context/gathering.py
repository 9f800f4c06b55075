"""The memories that a prompt could use: the profile, pins, corrections, hits and their neighbours."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import chain

import numpy as np

from mnemeter.context.rendering import BEARING, CORRECTION, FACT, PINNED, PROFILE, TURN, Entry, record_entry
from mnemeter.model.filters import Filters
from mnemeter.recall import profile
from mnemeter.recall.currency import replacements
from mnemeter.recall.request import Request
from mnemeter.recall.scene import Scene
from mnemeter.recall.search import Found, search
from mnemeter.standing.change import SURE
from mnemeter.store import fields
from mnemeter.store.rows import Row
from mnemeter.text.tokens import estimate_tokens

_HITS_WITH_NEIGHBOURS = 5
_SHORT_TURN_TOKENS = 16
_LONGEST_NEIGHBOUR_TOKENS = 150
_ONLY_A_QUESTION = re.compile(r"[^.!\u3002]*[?\uff1f]")
_MOST_FACTS = 32
_LEAST_SCORE, _SURE_SCORE, _FEWEST_HITS = 0.008, 0.33, 14

Worth = tuple[float, list[Entry]]
"""Entries that belong together, and how much they are worth to the request, on the scale of a score."""


@dataclass(slots=True)
class Gathered:
    profile: list[tuple[float, Entry]] = field(default_factory=list)
    """With the importance of each."""
    pins: list[Entry] = field(default_factory=list)
    """With corrections, newest first."""
    relevant: list[Worth] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    """Of the hits, by id."""


def gather(
    scene: Scene,
    request: Request,
    k: int,
    floor: float | None,
    room: float,
    zone: tzinfo | None,
    *,
    standing: bool,
) -> Gathered:
    facts = profile.facts(scene, _MOST_FACTS, None if request.chatter else request.topic) if standing else []
    hits = [] if request.chatter else _worth_having(scene, request, k, floor, room)
    reader = _Reader(scene, {hit.row.seq: hit for hit in hits}, zone)
    return reader.gather(facts, reader.pins(k) if standing else []) if standing or hits else Gathered()


def _worth_having(scene: Scene, request: Request, k: int, floor: float | None, room: float) -> list[Found]:
    """Unless the caller sets a floor: the less sure the best hit is, the fewer come with it."""
    hits = search(scene, request, k, _LEAST_SCORE if floor is None else floor, room)
    if floor is not None or request.topic is None or not hits:
        return hits
    sureness = min(1.0, hits[0].score / _SURE_SCORE)
    return hits[: max(_FEWEST_HITS, round(k * sureness**3))]


def _worth(fact: profile.Fact) -> float:
    """Enough to come before weak hits in any case, and before good ones if it is close to the request."""
    return min(1.0, 0.01 * fact.importance**2 * math.exp(8 * max(0.0, fact.closeness)))


@dataclass(slots=True)
class _Reader:
    scene: Scene
    hits: dict[int, Found]
    zone: tzinfo | None
    stale: dict[int, str] = field(default_factory=dict)

    def gather(self, facts: Sequence[profile.Fact], pins: Sequence[Row]) -> Gathered:
        rows = self._usable(list(self.hits))
        found = [rows[seq] for seq in self.hits if seq in rows]
        near = {row.seq: self._neighbours(row) for row in found[:_HITS_WITH_NEIGHBOURS]}
        self.stale = self._stale([*pins, *found, *chain(*near.values())])
        pinned = {row.seq for row in pins}
        gathered = Gathered(pins=[self._entry(row, row.text, PINNED) for row in pins])
        gathered.scores = {hit.row.id: hit.score for hit in self.hits.values()}
        for row in found:
            hit, beside = self.hits[row.seq], near.get(row.seq, ())
            entries = [self._entry(row, hit.text), *(self._entry(one, one.text) for one in beside)]
            gathered.relevant.append((hit.score, entries))
        for fact in (fact for fact in facts if fact.row.seq not in pinned):
            gathered.profile.append((fact.importance, entry := self._entry(fact.row, fact.text, PROFILE)))
            gathered.relevant.append((_worth(fact), [entry._replace(section=BEARING)]))
        return gathered

    def pins(self, most: int) -> list[Row]:
        scene, wanted = self.scene, set(profile.pinned(self.scene).tolist())
        for seqs in fields.meeting(scene.session, scene.bucket, Filters(tags=(CORRECTION,))):
            wanted.update(seq for seq in seqs if scene.seen[seq])
        rows = self._usable(sorted(wanted)[-most:])
        return [row for _, row in sorted(rows.items(), reverse=True) if row.pinned or CORRECTION in row.tags]

    def _neighbours(self, row: Row) -> list[Row]:
        """A bare question needs its answer, and a short reply what it replies to."""
        if row.type != "episodic":
            return []
        if _ONLY_A_QUESTION.fullmatch(row.text.strip()):
            seq = int(self.scene.index.records.next[row.seq])
        elif estimate_tokens(row.text) <= _SHORT_TURN_TOKENS:
            seq = int(self.scene.index.records.previous[row.seq])
        else:
            return []
        near = self._usable([seq] if seq >= 0 else []).values()
        return [one for one in near if estimate_tokens(one.text) <= _LONGEST_NEIGHBOUR_TOKENS]

    def _usable(self, seqs: Sequence[int]) -> dict[int, Row]:
        """The visible rows, without the source of a withdrawn fact or the assistant's echo of it."""
        rows = self.scene.rows([seq for seq in seqs if self.scene.seen[seq]])
        prompts = _prompts(list(rows.values()))
        stale = self.scene.withdrawn([*rows, *prompts.values()])
        return {seq: row for seq, row in rows.items() if seq not in stale and prompts.get(seq) not in stale}

    def _stale(self, rows: Sequence[Row]) -> dict[int, str]:
        """The mark for each row that is outdated, whatever was asked, or that replies to such a turn."""
        scene, table = self.scene, self.scene.index.statements
        prompts = {seq: prompt for seq, prompt in _prompts(rows).items() if scene.visible[prompt]}
        seqs = np.array(sorted({*(row.seq for row in rows), *prompts.values()}), np.int64)
        statements = table.of(seqs)
        links = replacements(scene, statements)
        replaced = {row for row, link in links.items() if link.chance >= SURE}
        holding = {int(table.record[row]) for row in statements.tolist() if row not in replaced}
        marks = {
            seq: "partly outdated" if seq in holding else "outdated"
            for seq in table.record[sorted(replaced)].tolist()
        }
        marks = {seq: "outdated" for seq, hit in self.hits.items() if hit.replaced_by} | marks
        marks |= {seq: "outdated" for seq, verdict in scene.verdicts.items() if verdict.outdated}
        return {
            seq: "reply to an outdated turn" for seq, prompt in prompts.items() if prompt in marks
        } | marks

    def _entry(self, row: Row, text: str, section: str | None = None) -> Entry:
        section = section or (TURN if row.type == "episodic" else FACT)
        mark = "" if section in (PROFILE, BEARING) else self.stale.get(row.seq, "")
        place = self.scene.bucket.id, row.seq, row.previous
        return record_entry(section, row, text, zone=self.zone, mark=mark, place=place)


def _prompts(rows: Sequence[Row]) -> dict[int, int]:
    """The turn that each of the assistant's replies to."""
    return {row.seq: row.previous for row in rows if row.role == "assistant" and row.previous is not None}
