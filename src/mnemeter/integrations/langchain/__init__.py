"""mnemeter as a LangGraph store, and as middleware for a LangChain agent."""

from typing import TYPE_CHECKING

from mnemeter.integrations.extras import lazily

__all__ = ["MnemeterMiddleware", "MnemeterStore"]

if TYPE_CHECKING:
    from mnemeter.integrations.langchain.middleware import MnemeterMiddleware
    from mnemeter.integrations.langchain.store import MnemeterStore
else:
    __getattr__ = lazily(
        __name__,
        MnemeterMiddleware=("middleware", "langchain", "langchain"),
        MnemeterStore=("store", "langgraph", "langgraph"),
    )
