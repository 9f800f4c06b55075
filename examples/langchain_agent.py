"""A LangChain agent whose next request follows a changed fact, in the same thread.

Run it with `python examples/langchain_agent.py`. It needs the `langchain` extra and downloads nothing.
"""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver

from mnemeter import Memory
from mnemeter.integrations.langchain import MnemeterMiddleware


class ShowingModel(SimpleChatModel):
    """Stands in for your model, and prints the context that it is sent."""

    _llm_type = "showing"

    def _call(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> str:
        print(messages[-2].text, end="\n\n")
        return "Noted."


def main() -> None:
    with Memory(":memory:", embedder="hashing") as memory:
        ada = memory.scope(user="ada")
        agent = create_agent(
            ShowingModel(), middleware=[MnemeterMiddleware(ada)], checkpointer=InMemorySaver()
        )
        for city in ("Lisbon", "Oslo"):
            ada.remember(f"Ada lives in {city}.", key="home")
            agent.invoke(
                {"messages": [{"role": "user", "content": "Where does Ada live?"}]},
                {"configurable": {"thread_id": "chat"}},
            )


if __name__ == "__main__":
    main()
