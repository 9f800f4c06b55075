"""Importing an adapter only when it is asked for, with a clear error if its extra is missing."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec


def lazily(package: str, **exports: tuple[str, str, str]) -> Callable[[str], object]:
    """A package's `__getattr__`. Each name has its module, the library that it imports, and its extra."""

    def find(name: str) -> object:
        if name not in exports:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, library, extra = exports[name]
        if find_spec(library) is None:
            raise ModuleNotFoundError(
                f"{name} needs {extra}; run pip install 'mnemeter[{extra}]'.", name=library
            )
        return getattr(import_module(f"{package}.{module}"), name)

    return find
