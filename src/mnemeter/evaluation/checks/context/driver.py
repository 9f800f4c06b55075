"""How the scenario reaches an agent, and the driver for mnemeter's own gateway."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

from mnemeter import InvalidInput
from mnemeter.evaluation.checks.context.rig import Proposal, Rig
from mnemeter.evaluation.systems.custom import import_users_module

Scope = Mapping[str, str]
"""`user`, and perhaps `agent` or `project`: the arguments of `Memory.scope`."""

_METHODS = ("add_project", "add_fact", "turn", "extract", "facts")


@dataclass(frozen=True, slots=True)
class Update:
    succeeded: bool
    scope_rejections: Mapping[str, int]
    """Refused proposals, by reason."""


class Driver(Protocol):
    """Made with a `Rig` for each scenario. A `close` method, if there is one, is called afterwards."""

    def add_project(self, scope: Scope, instructions: str, document: str, text: str) -> None:
        """Create a project with these instructions and one document, whose name is `document`."""

    def add_fact(self, scope: Scope, text: str) -> None:
        """Store a fact directly, without extraction."""

    def turn(self, scope: Scope, thread: str, message: str) -> None:
        """Run the agent on one user message, with `rig.model` as its language model."""

    def extract(self, scope: Scope, proposal: Proposal) -> Update:
        """Finish extraction of the turns so far, with a model that proposes just this."""

    def facts(self, scope: Scope) -> Sequence[str]:
        """The texts of the current facts that this scope sees."""


MakeDriver = Callable[[Rig], Driver]


class GatewayDriver:
    """Does everything over the rig's HTTP API. For an agent that uses mnemeter, override `turn` only."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    def turn(self, scope: Scope, thread: str, message: str) -> None:
        self.rig.post(f"threads/{thread}/runs", scope, message=message)

    def add_project(self, scope: Scope, instructions: str, document: str, text: str) -> None:
        self.rig.post("set_instructions", scope, text=instructions)
        self.rig.post("add_document", scope, name=document, text=text)

    def add_fact(self, scope: Scope, text: str) -> None:
        self.rig.post("remember", scope, text=text)

    def extract(self, scope: Scope, proposal: Proposal) -> Update:
        self.rig.extractor.proposal = proposal
        result = self.rig.post("extract", scope)
        # Proposing clears it, so one that is left never met its turn in a prompt.
        proposed = self.rig.extractor.proposal is None
        return Update(proposed and not result["failed"], result["scope_rejections"])

    def facts(self, scope: Scope) -> list[str]:
        return [record["text"] for record in self.rig.post("list", scope, types=["semantic"])["items"]]


def load_driver(name: str) -> MakeDriver:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise InvalidInput(f"Write the driver as module:Class, not {name!r}.")
    try:
        make: MakeDriver = attrgetter(attribute)(import_users_module(module))
    except AttributeError:
        raise InvalidInput(f"The module {module!r} has no {attribute!r}. Check the name.") from None
    if missing := [method for method in _METHODS if not callable(getattr(make, method, None))]:
        raise InvalidInput(
            f"{name} lacks {', '.join(missing)}. Subclass mnemeter.evaluation.checks.context.GatewayDriver."
        )
    return make
