"""What every stack does alike, through its real package with a scripted model."""

import asyncio
import json
from contextlib import ExitStack

import agents
import httpx
import openai
import pydantic_ai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.function import FunctionModel
from upstream import Upstream, proxied

from mnemeter import InvalidInput, Memory, MnemeterError
from mnemeter.integrations.langchain import MnemeterMiddleware
from mnemeter.integrations.openai_agents import MnemeterSession
from mnemeter.integrations.pydantic_ai import MnemeterCapability

agents.set_tracing_disabled(True)


def forecast() -> str:
    """The weather."""
    return "sunny"


class Stack:
    """`say` runs one turn. The model calls the tool when it is asked "Weather?", and else says "Noted."."""

    def __init__(self, memory, closing, **options):
        self.memory, self.view, self.options = memory, memory.scope(user="ada"), options
        self.prompts, self.histories, self.closing = [], {}, closing
        self.start()

    def calls_tool(self, texts):
        self.prompts.append(texts)
        return texts[-1] == "Weather?"

    @property
    def failures(self):
        return self.adapter.failures


class LangChain(Stack):
    def start(stack):
        class Model(BaseChatModel):
            @property
            def _llm_type(self):
                return "scripted"

            def bind_tools(self, tools, **kwargs):
                return self

            def _generate(self, messages, *args, **kwargs):
                reply = AIMessage("Noted.")
                if stack.calls_tool([message.text for message in messages]):
                    reply = AIMessage("", tool_calls=[{"name": "forecast", "args": {}, "id": "c"}])
                return ChatResult(generations=[ChatGeneration(message=reply)])

        stack.adapter = MnemeterMiddleware(stack.view, **stack.options)
        stack.agent = create_agent(
            Model(), [forecast], middleware=[stack.adapter], checkpointer=InMemorySaver()
        )

    def say(self, text, thread="t"):
        state = self.agent.invoke({"messages": [HumanMessage(text)]}, {"configurable": {"thread_id": thread}})
        self.histories[thread] = state["messages"]


class OpenAIAgents(Stack):
    def start(self):
        def answer(call):
            texts = [item.get("content") or item.get("output") or "" for item in call.input]
            if self.calls_tool([text if isinstance(text, str) else text[0]["text"] for text in texts]):
                return [function_call("forecast", {}, call_id="c")]
            return [assistant_message("Noted.")]

        model = ScriptedModel([ModelStep.respond(answer)] * 9)
        self.agent = agents.Agent(name="A", model=model, tools=[agents.function_tool(forecast)])
        self.sessions = {
            thread: MnemeterSession(self.view, agents.SQLiteSession(thread), **self.options)
            for thread in "tu"
        }
        self.adapter = self.sessions["t"]

    async def run(self, text, session):
        await agents.Runner.run(self.agent, text, session=session, run_config=session.run_config)

    def say(self, text, thread="t"):
        asyncio.run(self.run(text, self.sessions[thread]))
        self.histories[thread] = asyncio.run(self.sessions[thread].get_items())


class OpenAIAgentsStreamed(OpenAIAgents):
    async def run(self, text, session):
        result = agents.Runner.run_streamed(self.agent, text, session=session, run_config=session.run_config)
        async for _ in result.stream_events():
            pass


class PydanticAI(Stack):
    def start(self):
        def answer(messages, _):
            if self.calls_tool([getattr(part, "content", "") for one in messages for part in one.parts]):
                return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart("forecast", {})])
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart("Noted.")])

        self.adapter = MnemeterCapability(lambda ctx: self.memory.scope(user=ctx.deps), **self.options)
        self.agent = pydantic_ai.Agent(FunctionModel(answer), tools=[forecast], capabilities=[self.adapter])

    def say(self, text, thread="t"):
        run = self.agent.run(
            text, deps="ada", conversation_id=thread, message_history=self.histories.get(thread)
        )
        self.histories[thread] = asyncio.run(run).all_messages()


class Proxy(Stack):
    def start(self):
        self.upstream = Upstream()
        options = {f"proxy_{name}": value for name, value in self.options.items()}
        self.client = self.closing.enter_context(proxied(self.memory, self.upstream, **options))

    def say(self, text, thread="t"):
        messages = self.histories.setdefault(thread, [])
        messages.append({"role": "user", "content": text})
        if text == "Weather?":
            call = {"id": "c", "type": "function", "function": {"name": "forecast", "arguments": "{}"}}
            self.upstream.script.append({"content": None, "tool_calls": [call]})
            self.complete(thread)
            messages.append({"role": "tool", "tool_call_id": "c", "content": forecast()})
        self.complete(thread)

    def complete(self, thread):
        reply = self.client.chat.completions.create(
            model="m",
            user="ada",
            messages=self.histories[thread],
            extra_headers={"X-Mnemeter-Thread": thread},
        )
        self.prompts.append([message.get("content") or "" for message in self.upstream.sent["messages"]])
        self.histories[thread].append(reply.choices[0].message)

    @property
    def failures(self):
        metrics = httpx.get(str(self.client.base_url.join("/metrics")), trust_env=False).text
        return float(metrics.split("\nmnemeter_proxy_memory_failures_total ")[1].split()[0])


@pytest.fixture(params=[LangChain, OpenAIAgents, OpenAIAgentsStreamed, PydanticAI, Proxy])
def stack_on(request):
    with ExitStack() as closing:
        yield lambda memory, **options: request.param(memory, closing, **options)


@pytest.fixture
def stack(memory, stack_on):
    return stack_on(memory)


def turns(stack, thread="t"):
    return stack.view.list(thread=thread).items[::-1]


def test_each_turn_is_stored_once_and_recalled_only_in_another_thread(stack):
    for text in ("My cat is called Miso.", "yes", "yes", "Weather?", "What is my cat called?"):
        stack.say(text)
    assert [(turn.role, turn.text) for turn in turns(stack) if turn.text != "Noted."] == [
        ("user", "My cat is called Miso."),
        ("user", "yes"),
        ("user", "yes"),
        ("user", "Weather?"),
        ("assistant", "[tool call] forecast({})"),
        ("tool", "sunny"),
        ("user", "What is my cat called?"),
    ]
    assert len(turns(stack)) == 12
    assert "<memory>" not in json.dumps(stack.prompts)
    stack.say("Is my cat well?", "u")
    context, question = stack.prompts[-1]
    assert "My cat is called Miso." in context
    assert question == "Is my cat well?"
    assert stack.failures == 0


def test_context_is_fresh_and_follows_the_history_without_entering_it(stack):
    stack.view.remember("Ada lives in Lisbon.", key="home", pinned=True)
    stack.memory.scope(user="bo").remember("Bo lives in Rome.", pinned=True)
    stack.say("Hello")
    stack.view.remember("Ada lives in Oslo.", key="home", pinned=True)
    stack.say("Weather?")
    *history, context, question, _, result = stack.prompts[-1]
    assert (history, question, result) == (["Hello", "Noted."], "Weather?", "sunny")
    assert [city in context for city in ("Oslo", "Lisbon", "Rome")] == [True, False, False]
    assert "Ada lives" not in repr(stack.histories)


def test_text_that_no_database_takes_reaches_the_model_whole_and_is_stored(stack):
    stack.view.remember("Ada is vegan.", pinned=True)
    stack.say("a\0b")
    stack.say("Hello")
    assert stack.prompts[-1][0] == "a\0b"
    assert all("vegan" in prompt[-2] for prompt in stack.prompts)
    assert [turn.text for turn in turns(stack)] == ["a\u2400b", "Noted.", "Hello", "Noted."]


def test_replies_stay_as_sensitive_as_anything_shown_in_the_thread(stack):
    secret = stack.view.remember("Ada has asthma.", sensitivity="high", pinned=True)
    stack.say("Hello")
    stack.view.retract(secret.id)
    stack.say("Again")
    assert [turn.sensitivity for turn in turns(stack)] == ["low", "high", "low", "high"]


@pytest.fixture
def failing():
    def embed(texts):
        if any("crash" in text for text in texts):
            raise RuntimeError("out of order")
        return [[1.0, len(text)] for text in texts]

    with Memory(":memory:", embedder=embed) as memory:
        yield memory


def test_the_agent_goes_on_when_memory_fails(failing, stack_on, caplog):
    stack = stack_on(failing)
    stack.say("crash")
    assert stack.prompts == [["crash"]]
    assert stack.failures == 2
    assert sorted(line.split()[0] for line in caplog.messages if "failed" in line) == [
        "add_messages",
        "load_context",
    ]


def test_strict_mode_raises(failing, stack_on):
    stack = stack_on(failing, strict=True)
    with pytest.raises((MnemeterError, RuntimeError, openai.InternalServerError)):
        stack.say("crash")
    assert stack.prompts == []


def test_a_wrong_setting_is_refused_at_once(memory, stack_on):
    with pytest.raises(InvalidInput, match="budget"):
        stack_on(memory, budget=-1)


def test_an_oversized_or_broken_message_is_mended(memory):
    stack = PydanticAI(memory, None, strict=True)
    stack.say("\ud800" + "é" * 600_000)
    assert turns(stack)[0].text.startswith("?éé")
    assert turns(stack)[0].text.endswith("é\n[cut: over the size limit]")


def test_an_output_that_a_guardrail_blocked_is_not_remembered(memory):
    stack = OpenAIAgents(memory, None)
    block = agents.output_guardrail(lambda *_: agents.GuardrailFunctionOutput(None, tripwire_triggered=True))
    stack.agent.output_guardrails.append(block)
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        stack.say("Hello")
    assert [turn.text for turn in turns(stack)] == ["Hello"]


def test_pydantic_ai_streams_a_prompt_that_came_as_history_with_an_image(memory):
    seen = []

    async def answer(messages, _):
        seen.extend(part.content for part in messages[0].parts)
        yield "A "
        yield "cat."

    async def run():
        async with agent.run_stream(message_history=[pydantic_ai.ModelRequest(parts)]) as result:
            await result.get_output()

    memory.remember("Ada is vegan.", pinned=True)
    image = pydantic_ai.BinaryContent(b"\x89PNG", media_type="image/png")
    parts = [pydantic_ai.SystemPromptPart("Be brief."), pydantic_ai.UserPromptPart(["What is it?", image])]
    capability = MnemeterCapability(memory, strict=True)
    agent = pydantic_ai.Agent(FunctionModel(stream_function=answer), capabilities=[capability])
    asyncio.run(run())
    assert seen[0] == "Be brief."
    assert "vegan" in seen[1]
    assert [turn.text for turn in memory.list(types=["episodic"])] == ["A cat.", "What is it?\n[image]"]
