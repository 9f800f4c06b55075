"""Ask a memory about each invented user, and note a yes or a no for each item and measure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from random import Random
from typing import Any, NamedTuple

from mnemeter import Hit, Memory
from mnemeter.evaluation.checks.standing.people import Item, Said, chat, runs, spread
from mnemeter.evaluation.scoring.statistics import interval

_BUDGET = 1000
_WHOLE_PROFILE = 1000
_K = 10


class Outcome(NamedTuple):
    measure: str
    held: bool
    user: str
    kind: str | None = None


@dataclass(slots=True)
class Survey:
    memory: Memory
    now: datetime
    items: Mapping[str, Sequence[Item]]
    outcomes: list[Outcome] = field(default_factory=list)
    thanks_tokens: list[int] = field(default_factory=list)

    def run(self) -> None:
        """Changes and pairs that both hold get separate users, since both speak of homes, jobs and cars."""
        statements = zip(runs(self.items["fact"]), runs(self.items["non-fact"]), strict=True)
        for n, (facts, non_facts) in enumerate(statements):
            self.outcomes += self._statements(f"facts-{n}", facts, non_facts)
        for n, changes in enumerate(runs(self.items["change"])):
            self.outcomes += self._changes(f"changes-{n}", changes)
        for n, pairs in enumerate(runs(self.items["both"])):
            self.outcomes += self._both_hold(f"both-{n}", pairs)

    def _meet(self, name: str, said: Sequence[Said]) -> tuple[Memory, Item]:
        user = self.memory.scope(user=name)
        return user, chat(user, said, self.items["filler"], seed=name, now=self.now)

    def _statements(self, name: str, facts: Sequence[Item], non_facts: Sequence[Item]) -> Iterator[Outcome]:
        messages = [item["message"] for item in (*facts, *non_facts)]
        user, ids = self._meet(name, spread(Random(name).sample(messages, len(messages))))
        usual, whole = user.profile(), user.profile(limit=_WHOLE_PROFILE)

        def quoted(item: Item, profile: Sequence[Hit]) -> str:
            return " ".join(hit.text for hit in profile if hit.record.id == ids[item["message"]])

        for item in facts:
            context = user.load_context(item["request"], budget=_BUDGET)
            delivered = ids[item["message"]] in context.ids and _holds(context.text, item)
            yield Outcome("fact_in_context", delivered, name, item["kind"])
            yield Outcome("fact_in_profile", _holds(quoted(item, usual), item), name, item["kind"])
        for item in non_facts:
            yield Outcome("non_fact_kept_out", not _holds(quoted(item, whole), item), name, item["kind"])
            yield Outcome("non_fact_turn_kept_out", not quoted(item, whole), name, item["kind"])

        thanks = user.load_context("thanks!")
        self.thanks_tokens.append(thanks.total_tokens)
        alone = bool(thanks.ids) and set(thanks.ids) <= {hit.record.id for hit in whole}
        yield Outcome("thanks_profile_alone", alone, name)

    def _changes(self, name: str, changes: Sequence[Item]) -> Iterator[Outcome]:
        user, ids = self._meet(name, _far_apart(changes))
        for item in changes:
            old, new = ids[item["old"]], ids[item["new"]]
            hits = user.recall(item["question"], k=_K)
            yield Outcome("new_leads", _leads(hits, new, old), name)
            hit = _among(hits, old) or _among(user.recall(item["old"], k=_K), old)
            yield Outcome("old_marked", hit is not None and hit.outdated, name)
            yield Outcome("replaced_by_new", hit is not None and hit.replaced_by == new, name)
            yield Outcome("old_leads_for_past", _leads(user.recall(item["past"], k=_K), old, new), name)

    def _both_hold(self, name: str, pairs: Sequence[Item]) -> Iterator[Outcome]:
        user, ids = self._meet(name, _far_apart(pairs))
        for item in pairs:
            hits = user.recall(item["question"], k=_K)
            found = [
                _among(hits, ids[text]) or _among(user.recall(text, k=_K), ids[text])
                for text in (item["old"], item["new"])
            ]
            # A statement that its own text cannot find counts too, or hiding it would pass.
            yield Outcome("wrongly_marked", any(hit is None or hit.outdated for hit in found), name)


def _far_apart(pairs: Sequence[Item]) -> list[Said]:
    old, new = ([item[which] for item in pairs] for which in ("old", "new"))
    return spread(old, 0, 0.4) + spread(new, 0.6, 1)


def _holds(text: str, item: Item) -> bool:
    return " ".join(item["words"].split()) in " ".join(text.split())


def _among(hits: Sequence[Hit], id: str) -> Hit | None:
    return next((hit for hit in hits if hit.id == id), None)


def _leads(hits: Sequence[Hit], id: str, rival: str) -> bool:
    return next((hit.id for hit in hits if hit.id in (id, rival)), None) == id


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The share that held, overall and by kind. The interval allows for items that share a user."""
    kinds = sorted({one.kind for one in outcomes if one.kind})
    by_kind = {kind: _share([one for one in outcomes if one.kind == kind]) for kind in kinds}
    return _share(outcomes) | {"kinds": by_kind}


def _share(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    found = interval([float(one.held) for one in outcomes], [one.user for one in outcomes])
    return {**asdict(found), "n": len(outcomes)}
