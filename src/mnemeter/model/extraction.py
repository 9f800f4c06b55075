"""What extraction reports."""

from __future__ import annotations

from dataclasses import dataclass, field

from mnemeter.model.record import Result


@dataclass(frozen=True, slots=True, kw_only=True)
class Extraction(Result):
    turns: int = 0
    """Turns whose extraction finished."""
    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged: int = 0
    """Proposals that were already so."""
    failed: int = 0
    """Turns whose extraction failed in this run; `retry` tries them again."""
    scope_rejections: dict[str, int] = field(default_factory=dict, hash=False)
    """Proposals kept out of the bucket at large, each under its first reason."""
    errors: tuple[str, ...] = ()
    """The distinct causes of failure."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job(Result):
    turn: str
    """The id of the message to extract from."""
    thread: str | None
    project: str | None
    status: str
    """pending, running, failed or done."""
    attempts: int
    error: str | None
