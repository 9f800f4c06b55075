"""What every verb has and declares, as data from which the server and its client are generated."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from mnemeter.engine import Engine
from mnemeter.model.scope import View
from mnemeter.recall.index.cache import IndexCache

Method = TypeVar("Method", bound=Callable[..., object])


class Verbs:
    _engine: Engine
    _indexes: IndexCache
    _view: View


def reads(method: Method) -> Method:
    """Mark a verb that changes no record, so that a read-only key may call it."""
    method.reads = True  # type: ignore[attr-defined]
    return method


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
    writes: bool


def catalogue(cls: type) -> dict[str, Verb]:
    return {
        name: _describe(name, method)
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_") and name not in _NOT_VERBS
    }


def _describe(name: str, method: Callable[..., Any]) -> Verb:
    signature = inspect.signature(method)
    sent = [one for one in list(signature.parameters.values())[1:] if one.name not in LOCAL_ARGUMENTS]
    return Verb(
        name=name,
        doc=inspect.getdoc(method) or "",
        signature=signature.replace(parameters=sent),
        hints={name: hint for name, hint in get_type_hints(method).items() if name not in LOCAL_ARGUMENTS},
        writes=not getattr(method, "reads", False),
    )
