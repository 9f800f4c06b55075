"""Outcomes, consolidation and selection."""

from __future__ import annotations

from mnemeter.verbs.base import Verbs


class Learning(Verbs):
    pass
