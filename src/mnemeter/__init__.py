"""Memory for AI agents that proves itself."""

from importlib import import_module
from typing import TYPE_CHECKING

from mnemeter.model import forks
from mnemeter.model.errors import (
    Conflict,
    EmbedderError,
    Forbidden,
    InvalidInput,
    MnemeterError,
    NotFound,
    RateLimited,
    StoreError,
    Unauthenticated,
)
from mnemeter.model.queries import Tuning
from mnemeter.model.record import AuditEntry, Decay, Hit, Page, Record
from mnemeter.model.results import Capture, Context, Document, Edge, Excerpt, Extraction, Graph, Job, Metrics
from mnemeter.model.scope import ALL, Scope
from mnemeter.model.track_record import Consolidation, Maintenance, Selection

if TYPE_CHECKING:
    from mnemeter.api.async_memory import AsyncMemory
    from mnemeter.api.memory import Memory, reindex
    from mnemeter.embedding import Embedder

__all__ = [
    "ALL",
    "AsyncMemory",
    "AuditEntry",
    "Capture",
    "Conflict",
    "Consolidation",
    "Context",
    "Decay",
    "Document",
    "Edge",
    "Embedder",
    "EmbedderError",
    "Excerpt",
    "Extraction",
    "Forbidden",
    "Graph",
    "Hit",
    "InvalidInput",
    "Job",
    "Maintenance",
    "Memory",
    "Metrics",
    "MnemeterError",
    "NotFound",
    "Page",
    "RateLimited",
    "Record",
    "Scope",
    "Selection",
    "StoreError",
    "Tuning",
    "Unauthenticated",
    "reindex",
]

# These bring NumPy with them, which `mnemeter --help` should not wait for.
_LAZY = {
    "AsyncMemory": "api.async_memory",
    "Embedder": "embedding",
    "Memory": "api.memory",
    "reindex": "api.memory",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'mnemeter' has no attribute {name!r}")
        with forks.held_off():
            globals()[name] = getattr(import_module(f"mnemeter.{_LAZY[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
