"""The disposable gateway, and the two stand-ins for language models."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx

from mnemeter import Memory, MnemeterError
from mnemeter.model.message_parts import json_text
from mnemeter.server.app import create_app
from mnemeter.server.running import serving


@dataclass(frozen=True, slots=True)
class Proposal:
    """What the extraction model makes of the turn `said`. To both add and remove is to replace."""

    said: str
    add: str | None = None
    remove: str | None = None
    scope: str = "user"


@dataclass(slots=True)
class RecordingModel:
    requests: list[list[str]] = field(default_factory=list)
    """The content of each message of each request."""

    def __call__(self, messages: Sequence[Mapping[str, Any]]) -> str:
        self.requests.append([json_text(message.get("content") or "") for message in messages])
        return "Noted."


@dataclass(slots=True)
class ScriptedExtractor:
    """Makes its proposal once, when a prompt shows the turn and any fact that is to go."""

    proposal: Proposal | None = None

    def __call__(self, messages: list[dict[str, str]]) -> str:
        lines = [json.loads(line) for line in messages[-1]["content"].splitlines() if line.startswith("{")]
        turns = {line["text"]: line["turn"] for line in lines if "turn" in line}
        facts = {line["text"]: line["fact"] for line in lines if "fact" in line}
        proposal = self.proposal
        if proposal is None or proposal.said not in turns or proposal.remove not in (None, *facts):
            return json.dumps({"facts": [], "removals": []})
        self.proposal = None
        cited, old = {"source": turns[proposal.said], "scope": proposal.scope}, facts.get(proposal.remove)
        if proposal.add is None:
            return json.dumps({"facts": [], "removals": [{**cited, "fact": old, "reason": "withdrawn"}]})
        labels = {"durability": "durable", "authority": "descriptive", "category": "preference"}
        fact = {**cited, **labels, "confidence": 0.9, "text": proposal.add, "replaces": old}
        return json.dumps({"facts": [fact], "removals": []})


@dataclass(frozen=True, slots=True)
class Rig:
    url: str
    """A mnemeter server on loopback, which needs no key."""
    model: RecordingModel
    extractor: ScriptedExtractor
    _client: httpx.Client

    def post(self, route: str, scope: Mapping[str, Any], /, **arguments: Any) -> Any:
        """Call `/v1/{route}` and return its JSON."""
        response = self._client.post(f"/v1/{route}", json={"scope": dict(scope), **arguments})
        if not response.is_success:
            raise MnemeterError(f"/v1/{route} answered {response.status_code}: {response.json()['detail']}")
        return response.json()


@contextmanager
def rigged(memory: Memory, extractor: ScriptedExtractor) -> Iterator[Rig]:
    """Nothing runs in the background, so that each extraction's counts reach the scenario."""
    model = RecordingModel()
    app = create_app(memory, model=model, maintain_every=0, extract_every=0)
    with serving(app) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        yield Rig(url, model, extractor, client)
