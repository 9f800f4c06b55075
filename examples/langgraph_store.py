"""A LangGraph node that searches mnemeter through the graph's store.

Run it with `python examples/langgraph_store.py`. It needs the `langchain` extra and downloads nothing.
"""

from typing import TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph

from mnemeter import Memory
from mnemeter.integrations.langchain import MnemeterStore


class State(TypedDict, total=False):
    question: str
    answer: str


def look_up(state: State) -> State:
    (best,) = get_store().search(("notes", "ada"), query=state["question"], limit=1)
    return {"answer": best.value["text"]}


def main() -> None:
    with Memory(":memory:", embedder="hashing") as memory:
        store = MnemeterStore(memory)
        store.put(("notes", "ada"), "drink", {"text": "Ada drinks green tea."})
        store.put(("notes", "ada"), "home", {"text": "Ada lives in Oslo."})
        store.put(("notes", "adam"), "drink", {"text": "Adam drinks coffee."})

        graph = StateGraph(State).add_node(look_up).add_edge(START, "look_up").compile(store=store)
        print(graph.invoke({"question": "What does she drink?"})["answer"])
        print(store.list_namespaces(prefix=("notes",)))


if __name__ == "__main__":
    main()
