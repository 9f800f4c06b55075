"""Reading the simplest command lines without typer, whose parser takes a fifth of a first answer to build."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, get_args

from typer.models import ArgumentInfo

_READERS: dict[object, Callable[[str], object]] = {
    str: str,
    str | None: str,
    int: int,
    float | None: float,
}


def plain_values(command: Callable[..., None], words: Sequence[str]) -> dict[str, Any] | None:
    """The command's arguments. None for anything unusual or wrong, which is typer's to read or explain."""
    values, kinds, positional, options = {}, {}, [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        kinds[name], declared = get_args(parameter.annotation)
        values[name] = parameter.default
        if isinstance(declared, ArgumentInfo):
            positional.append(name)
        else:  # within `Annotated`, typer keeps an option's own spelling as its default
            own = declared.default
            options[own if isinstance(own, str) else f"--{name.replace('_', '-')}"] = name
    try:
        for word in (unread := iter(words)):
            is_option = word.startswith("-")
            name = options[word] if is_option else positional.pop(0)
            if kinds[name] is bool:
                values[name] = True
            else:
                values[name] = _READERS[kinds[name]](next(unread) if is_option else word)
    except (LookupError, StopIteration, ValueError):
        return None
    return None if inspect.Parameter.empty in values.values() else values
