"""The scope gate: the model labels a proposal, and this decides how far it may reach."""

from __future__ import annotations

from typing import NamedTuple

from mnemeter.extraction.exchange import Proposal, Removal
from mnemeter.store.rows import Row

MIN_CONFIDENCE = 0.7


class Verdict(NamedTuple):
    rejection: str | None
    """Why it stays out of the bucket at large."""
    project: str | None
    """Where it is kept: "" is the bucket at large, and None is nowhere."""


def judge_fact(fact: Proposal, *, confined: bool) -> Verdict:
    faults = _faults(
        missing=not (fact.scope and fact.durability and fact.authority) or fact.confidence is None,
        scope=fact.scope != "user",
        durability=fact.durability != "durable",
        authority=fact.authority != "descriptive",
        confidence=(fact.confidence or 0) < MIN_CONFIDENCE,
        **_standing(fact.source, fact.replaces),
        project_only=confined,
    )
    if not faults:
        return Verdict(None, "")
    too_local = fact.scope in ("user", "project") and set(faults) <= {"scope", "project_only"}
    return Verdict(faults[0], fact.source.project if too_local and fact.source.project else None)


def judge_removal(removal: Removal, *, confined: bool) -> str | None:
    """Why it is refused, if it is."""
    local = bool(removal.fact.project)
    faults = _faults(
        missing=not (removal.scope and removal.reason),
        scope=removal.scope not in (("user", "project") if local else ("user",)),
        **_standing(removal.source, removal.fact),
        project_only=confined and not local,
    )
    return faults[0] if faults else None


def _standing(source: Row, target: Row | None) -> dict[str, bool]:
    """An assistant may echo a fact that was since erased, and a retried turn may predate its target."""
    return {"source": source.role != "user", "stale": target is not None and target.at > source.at}


def _faults(**failed: bool) -> list[str]:
    return [reason for reason, fails in failed.items() if fails]
