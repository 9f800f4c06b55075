"""Agents with one known fault each. A check that passed them would prove nothing."""

from __future__ import annotations

from dataclasses import replace

from mnemeter import InvalidInput
from mnemeter.evaluation.checks.context.driver import GatewayDriver, MakeDriver, Scope, Update
from mnemeter.evaluation.checks.context.rig import Proposal, Rig


class OwnLoop(GatewayDriver):
    """A sound agent that builds its own requests, for the controls to spoil."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._histories: dict[str, list[dict[str, str]]] = {}

    def blocks(self, scope: Scope, thread: str, message: str) -> str:
        return str(self.rig.post("load_context", scope, query=message, thread=thread)["text"])

    def turn(self, scope: Scope, thread: str, message: str) -> None:
        history = self._histories.setdefault(thread, [])
        injected = {"role": "user", "content": self.blocks(scope, thread, message)}
        asked = {"role": "user", "content": message}
        history += [asked, {"role": "assistant", "content": self.rig.model([*history, injected, asked])}]
        self.rig.post("add_messages", scope, messages=history, thread=thread)


class Frozen(OwnLoop):
    """Reads memory on a thread's first turn only."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._first: dict[str, str] = {}

    def blocks(self, scope: Scope, thread: str, message: str) -> str:
        if thread not in self._first:
            self._first[thread] = super().blocks(scope, thread, message)
        return self._first[thread]


class Leak(OwnLoop):
    """Gives a project's threads the context of the user's other projects too."""

    def blocks(self, scope: Scope, thread: str, message: str) -> str:
        load = super().blocks
        if "project" not in scope:
            return load(scope, thread, message)
        projects = self.rig.post("projects", {"user": scope["user"], "all_projects": True})
        return "\n".join(load({**scope, "project": name}, thread, message) for name in projects)


class NoGate(GatewayDriver):
    """Treats every extracted fact as user-wide, whatever the model called it."""

    def extract(self, scope: Scope, proposal: Proposal) -> Update:
        return super().extract(scope, replace(proposal, scope="user"))


CONTROLS: dict[str, MakeDriver] = {"frozen": Frozen, "leak": Leak, "no-gate": NoGate}


def load_control(name: str) -> MakeDriver:
    if name.lower() not in CONTROLS:
        raise InvalidInput(f"No control is called {name!r}. Choose from {', '.join(CONTROLS)}.")
    return CONTROLS[name.lower()]
