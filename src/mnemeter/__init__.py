"""Memory for AI agents that proves itself."""

from importlib import import_module
from typing import TYPE_CHECKING

from mnemeter.model.errors import Conflict, EmbedderError, InvalidInput, MnemeterError, NotFound, StoreError
from mnemeter.model.graph import Capture, Edge, Graph
from mnemeter.model.learning import Consolidation, Maintenance, Selection
from mnemeter.model.metrics import Metrics
from mnemeter.model.record import AuditEntry, Decay, Hit, Page, Record
from mnemeter.model.scope import ALL, Scope

if TYPE_CHECKING:
    from mnemeter.memory import Memory, reindex

__all__ = [
    "ALL",
    "AuditEntry",
    "Capture",
    "Conflict",
    "Consolidation",
    "Decay",
    "Edge",
    "EmbedderError",
    "Graph",
    "Hit",
    "InvalidInput",
    "Maintenance",
    "Memory",
    "Metrics",
    "MnemeterError",
    "NotFound",
    "Page",
    "Record",
    "Scope",
    "Selection",
    "StoreError",
    "reindex",
]

# These bring NumPy with them, which `mnemeter --help` should not wait for.
_LAZY = {"Memory": "memory", "reindex": "memory"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'mnemeter' has no attribute {name!r}")
        return getattr(import_module(f"mnemeter.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
