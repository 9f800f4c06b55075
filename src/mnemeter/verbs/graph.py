"""Entities, relations and graph recall."""

from __future__ import annotations

from mnemeter.verbs.base import Verbs


class Graph(Verbs):
    pass
