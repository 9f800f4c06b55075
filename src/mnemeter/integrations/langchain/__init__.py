"""mnemeter as a LangGraph store, and as middleware for a LangChain agent."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mnemeter.integrations.langchain.middleware import MnemeterMiddleware
    from mnemeter.integrations.langchain.store import MnemeterStore

__all__ = ["MnemeterMiddleware", "MnemeterStore"]

# Each name's module and extra, so that the store works without LangChain.
_LAZY = {"MnemeterMiddleware": ("middleware", "langchain"), "MnemeterStore": ("store", "langgraph")}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, extra = _LAZY[name]
        if find_spec(extra) is None:
            raise ModuleNotFoundError(
                f"{name} needs {extra}; run pip install 'mnemeter[{extra}]'.", name=extra
            )
        return getattr(import_module(f"{__name__}.{module}"), name)
