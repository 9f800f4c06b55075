"""A user's own function, named as `module:function`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from inspect import iscoroutine
from typing import Any

from mnemeter.evaluation.systems.custom import import_users_module, source_of
from mnemeter.model.errors import InvalidInput


def load_function(spec: str, role: str, alternatives: str) -> tuple[Callable[..., Any], str]:
    """The function, and a hash of its code."""
    module, _, name = spec.rpartition(":")
    if not module or "://" in spec:  # not repeated, since an address may hold a key
        raise InvalidInput(f"Give the {role} as {alternatives} or module:function.")
    loaded = import_users_module(module)
    function = getattr(loaded, name, None)
    if not callable(function):
        raise InvalidInput(f"The module {module!r} has no function {name!r}. Check the {role}'s name.")

    def call(*arguments: Any) -> Any:
        result = function(*arguments)
        return asyncio.run(result) if iscoroutine(result) else result

    return call, source_of(loaded)
