"""An OpenAI-compatible upstream that follows a script, and the chat proxy before it."""

import json
from contextlib import contextmanager

from openai import OpenAI
from starlette.requests import Request
from starlette.responses import JSONResponse

from mnemeter.server.app import create_app
from mnemeter.server.running import serving


class Upstream:
    """Each entry of `script` is the assistant's message, or a whole response."""

    def __init__(self):
        self.requests, self.bodies, self.script = [], [], []

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.requests.append(request := Request(scope, receive))
            self.bodies.append(await request.body())
            reply = self.script.pop(0) if self.script else {"content": "Noted."}
            if isinstance(reply, dict):
                reply = JSONResponse({"choices": [{"index": 0, "message": {"role": "assistant", **reply}}]})
            await reply(scope, receive, send)

    @property
    def sent(self):
        return json.loads(self.bodies[-1])


@contextmanager
def proxied(memory, upstream, **options):
    with (
        serving(upstream) as address,
        serving(create_app(memory, upstream=f"{address}/v1", maintain_every=0, **options)) as url,
        OpenAI(base_url=f"{url}/proxy/v1", api_key="unused", max_retries=0) as client,
    ):
        yield client
