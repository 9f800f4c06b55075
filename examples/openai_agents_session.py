"""An agent of the OpenAI Agents SDK that knows, in a new session, what it was told in an earlier one.

It needs the `openai-agents` extra and downloads nothing.
"""

from agents import Agent, Runner, SQLiteSession, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from mnemeter import Memory
from mnemeter.integrations.openai_agents import MnemeterSession

set_tracing_disabled(True)
model = ScriptedModel([[assistant_message("Noted.")]] * 2)  # stands in for your model
agent = Agent(name="Cook", model=model)

with Memory(":memory:", embedder="hashing") as memory:
    for thread, message in [("monday", "I can't eat peanuts."), ("friday", "Can I eat peanuts?")]:
        session = MnemeterSession(memory.scope(user="ada"), SQLiteSession(thread))
        Runner.run_sync(agent, message, session=session, run_config=session.run_config)

context = model.calls[-1].input[0]["content"]
assert "I can't eat peanuts." in context
print(context)
