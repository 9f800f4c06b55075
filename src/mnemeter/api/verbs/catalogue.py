"""What every verb has and declares, as data from which the server and its client are generated."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar, get_type_hints

from mnemeter.engine import Engine
from mnemeter.model.scope import View
from mnemeter.recall.index.cache import IndexCache

Method = TypeVar("Method", bound=Callable[..., object])


class Verbs:
    _engine: Engine
    _indexes: IndexCache
    _view: View


class Access(Enum):
    """What a verb does, and so which keys may call it. Each member is a decorator."""

    READS = auto()
    """Changes no record, so a read-only key may call it."""
    WRITES = auto()
    """Changes records within its view."""
    WRITES_ACROSS_SCOPES = auto()
    """Reaches every agent, project and sensitivity, so a key limited in any of them may not call it."""
    GOVERNS_TENANT = auto()
    """Reaches every user of its tenant too, so a key limited to one may not call it either."""
    ADMINISTERS = auto()
    """Writes within its view, but with no scope covers every tenant, which takes the admin key."""

    def __call__(self, method: Method) -> Method:
        vars(method)["access"] = self
        return method


reads = Access.READS
writes = Access.WRITES
writes_across_scopes = Access.WRITES_ACROSS_SCOPES
governs_tenant = Access.GOVERNS_TENANT
administers = Access.ADMINISTERS


_NOT_VERBS = ("scope", "close")
LOCAL_ARGUMENTS = ("count_tokens",)
"""Functions, which cannot cross HTTP."""


@dataclass(frozen=True, slots=True)
class Verb:
    name: str
    doc: str
    signature: inspect.Signature
    """Without `self` and `LOCAL_ARGUMENTS`."""
    hints: dict[str, Any]
    """The resolved annotation of each parameter, and of "return"."""
    access: Access

    @property
    def writes(self) -> bool:
        return self.access is not Access.READS


def catalogue(cls: type) -> dict[str, Verb]:
    return {
        name: _describe(name, method)
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_") and name not in _NOT_VERBS
    }


def _describe(name: str, method: Callable[..., Any]) -> Verb:
    if (access := vars(method).get("access")) is None:
        raise TypeError(f"{name} does not say what it does; mark it @reads, @writes or @administers.")
    signature = inspect.signature(method)
    sent = [one for one in list(signature.parameters.values())[1:] if one.name not in LOCAL_ARGUMENTS]
    return Verb(
        name=name,
        doc=inspect.getdoc(method) or "",
        signature=signature.replace(parameters=sent),
        hints={name: hint for name, hint in get_type_hints(method).items() if name not in LOCAL_ARGUMENTS},
        access=access,
    )
