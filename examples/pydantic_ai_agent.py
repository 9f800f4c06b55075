"""A Pydantic AI agent that knows, in a new conversation, what it was told in an earlier one.

It needs the `pydantic-ai` extra and downloads nothing.
"""

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from mnemeter import Memory
from mnemeter.integrations.pydantic_ai import MnemeterCapability

# Stands in for your model, and answers with the first thing that it is sent.
model = FunctionModel(lambda messages, _: ModelResponse([TextPart(f"Sent: {messages[0].parts[0].content}")]))

with Memory(":memory:", embedder="hashing") as memory:
    agent = Agent(model, capabilities=[MnemeterCapability(memory.scope(user="ada"))])
    agent.run_sync("I can't eat peanuts.")
    answer = agent.run_sync("Can I eat peanuts?").output

assert "I can't eat peanuts." in answer
print(answer)
