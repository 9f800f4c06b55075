"""The `openai` client gains memory from its base URL alone.

It needs the `openai` package and downloads nothing. `mnemeter serve --upstream URL` runs the same proxy.
"""

from fastapi import FastAPI
from openai import OpenAI

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

model = FastAPI()


@model.post("/v1/chat/completions")
def complete(request: dict) -> dict:
    """Stands in for your model, and answers with the first thing that it is sent."""
    return {"choices": [{"message": {"content": f"Sent: {request['messages'][0]['content']}"}}]}


with (
    Memory(":memory:", embedder="hashing") as memory,
    serving(model) as upstream,
    serving(create_app(memory, upstream=f"{upstream}/v1")) as url,
    OpenAI(base_url=f"{url}/proxy/v1", api_key="unused") as client,
):
    for message in ("I can't eat peanuts.", "Can I eat peanuts?"):
        messages = [{"role": "user", "content": message}]
        reply = client.chat.completions.create(model="any", user="ada", messages=messages)

assert "I can't eat peanuts." in reply.choices[0].message.content
print(reply.choices[0].message.content)
