import asyncio
import json
import sqlite3
import threading
from typing import Any

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from typer.testing import CliRunner

from mnemeter import InvalidInput, Memory
from mnemeter.cli import build_app
from mnemeter.evaluation.checks.context import GatewayDriver
from mnemeter.evaluation.checks.context.rig import RecordingModel
from mnemeter.integrations.langchain import MnemeterMiddleware, MnemeterStore

THREAD = {"configurable": {"thread_id": "t"}}


class Model(BaseChatModel):
    answer: Any

    @property
    def _llm_type(self):
        return "recording"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self.answer(convert_to_openai_messages(messages))
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])


class Driver(GatewayDriver):
    def __init__(self, rig):
        super().__init__(rig)
        self.memory = Memory(rig.url)
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.agent = create_agent(
            Model(answer=rig.model),
            middleware=[MnemeterMiddleware(lambda runtime: self.memory.scope(**runtime.context))],
            checkpointer=SqliteSaver(self.database),
        )

    def turn(self, scope, thread, message):
        self.agent.invoke(said(message), {"configurable": {"thread_id": thread}}, context=dict(scope))

    def close(self):
        self.memory.close()
        self.database.close()


def said(content):
    return {"messages": [HumanMessage(content)]}


def turns(view):
    return view.list(types=["episodic"]).items[::-1]


@pytest.fixture
def memory():
    with Memory(":memory:", embedder="hashing") as opened:
        yield opened


@pytest.fixture
def saver(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as opened:
        yield opened


def test_the_context_suite_passes_through_a_real_agent(tmp_path):
    arguments = ["check", "context", "--driver", f"{__name__}:Driver", "--output-dir", str(tmp_path / "out")]
    result = CliRunner().invoke(build_app(), arguments)
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert __name__ in report["prompt_path"]
    assert all(
        report["invalidation"][change]["same_thread"]["passed"] for change in ("replacement", "deletion")
    )


def test_context_is_fresh_within_a_turn_and_never_checkpointed(memory, saver):
    memory.remember("Ada lives in Lisbon.", key="home")
    recorder = RecordingModel()
    replies = iter([AIMessage("", tool_calls=[{"name": "move", "args": {}, "id": "c"}]), "Done."])

    def answer(messages):
        recorder(messages)
        return next(replies)

    def move():
        """Move house."""
        memory.remember("Ada lives in Oslo.", key="home")
        return "moved"

    middleware = [MnemeterMiddleware(memory)]
    agent = create_agent(Model(answer=answer), [move], middleware=middleware, checkpointer=saver)
    state = agent.invoke(said("Ada lives where?"), THREAD)
    first, second = recorder.requests
    assert "Lisbon" in first[0]
    assert "Oslo" in second[0]
    assert "Lisbon" not in str(second)
    checkpoints = repr(list(saver.list(None)))
    assert "lives where" in checkpoints
    assert "Ada lives in" not in checkpoints
    assert [turn.message_id for turn in turns(memory)] == [message.id for message in state["messages"]]
    assert [(turn.thread, turn.role, turn.text) for turn in turns(memory)] == [
        ("t", "user", "Ada lives where?"),
        ("t", "assistant", "[tool call] move({})"),
        ("t", "tool", "moved"),
        ("t", "assistant", "Done."),
    ]


def test_repeated_words_are_kept_and_an_erased_thread_stays_erased(memory, saver):
    agent = create_agent(
        Model(answer=RecordingModel()), middleware=[MnemeterMiddleware(memory)], checkpointer=saver
    )
    agent.invoke(said("yes"), THREAD)
    agent.invoke(said("yes"), THREAD)
    assert [turn.text for turn in turns(memory)] == ["yes", "Noted."] * 2
    memory.erase_all(thread="t")
    agent.invoke(said("no"), THREAD)
    assert [turn.text for turn in turns(memory)] == ["no", "Noted."]


def test_a_reply_is_as_sensitive_as_what_the_model_saw(memory):
    view = memory.scope(max_sensitivity="high")
    view.remember("Ada has asthma.", sensitivity="high", pinned=True)
    create_agent(Model(answer=RecordingModel()), middleware=[MnemeterMiddleware(view)]).invoke(said("Ada?"))
    assert [turn.sensitivity for turn in turns(view)] == ["low", "high"]


@pytest.mark.parametrize(
    "content", ["", "é " * 50_000, [{"type": "image", "base64": "AAAA", "mime_type": "image/png"}]], ids=len
)
def test_any_message_gets_context_and_capture_can_be_off(memory, content):
    memory.remember("Ada is vegan.", pinned=True)
    recorder = RecordingModel()
    agent = create_agent(Model(answer=recorder), middleware=[MnemeterMiddleware(memory, capture=False)])
    agent.invoke(said(content))
    assert "vegan" in recorder.requests[0][0]
    assert not turns(memory)


def test_a_chooser_must_return_a_view():
    agent = create_agent(
        Model(answer=RecordingModel()), middleware=[MnemeterMiddleware(lambda runtime: None)]
    )
    with pytest.raises(InvalidInput, match="NoneType"):
        agent.invoke(said("hello"))


def test_a_slow_embedder_does_not_block_the_event_loop():
    freed = []

    async def main():
        loop = asyncio.get_running_loop()

        def embed(texts):
            """Returns only once the loop has run something else."""
            ran = threading.Event()
            loop.call_soon_threadsafe(ran.set)
            freed.append(ran.wait(2))
            return [[1.0, len(text)] for text in texts]

        with await asyncio.to_thread(Memory, ":memory:", embedder=embed) as memory:
            store = MnemeterStore(memory)
            agent = create_agent(Model(answer=RecordingModel()), middleware=[MnemeterMiddleware(memory)])
            await store.aput(("a",), "k", {"text": "tea"})
            assert len(await store.asearch(("a",), query="tea")) == 1
            await agent.ainvoke(said("Any tea?"))
            assert len(turns(memory)) == 2

    asyncio.run(main())
    assert len(freed) >= 4
    assert all(freed)
