"""mnemeter as a LangGraph store, and as middleware for a LangChain agent."""

from importlib.util import find_spec

if find_spec("langchain") is None:
    raise ModuleNotFoundError(
        "This needs LangChain; run pip install 'mnemeter[langchain]'.", name="langchain"
    )

from mnemeter.integrations.langchain.middleware import MnemeterMiddleware
from mnemeter.integrations.langchain.store import MnemeterStore

__all__ = ["MnemeterMiddleware", "MnemeterStore"]
