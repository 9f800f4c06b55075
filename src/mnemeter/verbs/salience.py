"""Feedback, pruning and metrics."""

from __future__ import annotations

from mnemeter.verbs.base import Verbs


class Salience(Verbs):
    pass
