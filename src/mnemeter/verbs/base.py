"""What every group of verbs works with."""

from collections.abc import Callable
from typing import TypeVar

from mnemeter.engine import Engine
from mnemeter.model.scope import View
from mnemeter.recall.cache import IndexCache

Method = TypeVar("Method", bound=Callable[..., object])


class Verbs:
    _engine: Engine
    _indexes: IndexCache
    _view: View


def reads(method: Method) -> Method:
    """Mark a verb that changes no record, so that a read-only key may call it."""
    method.reads = True  # type: ignore[attr-defined]
    return method
