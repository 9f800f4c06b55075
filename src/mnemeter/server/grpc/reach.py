"""Which views of the store answer a call, given its key and the trust that it claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mnemeter.api.hosting import view_of, viewing
from mnemeter.api.memory import Memory
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import Record
from mnemeter.model.scope import level
from mnemeter.server.auth.access import Caller


@dataclass(frozen=True, slots=True)
class Trust:
    max_sensitivity: str
    scopes: tuple[str, ...]

    @classmethod
    def parse(cls, request: Any) -> Trust:
        if not request.HasField("trust"):
            raise InvalidInput("trust is missing; send a trust context with max_sensitivity.")
        level(request.trust.max_sensitivity, "trust.max_sensitivity")
        checks.items(list(request.trust.scopes), "trust.scopes", limits.SHARED_VIEWS)
        return cls(request.trust.max_sensitivity, tuple(dict.fromkeys(request.trust.scopes)))

    def covers(self, record: Record) -> bool:
        """Membrane's scope rule."""
        return not self.scopes or not record.scope.project or record.scope.project in self.scopes

    def allows(self, record: Record) -> bool:
        return self.covers(record) and level(record.sensitivity) <= level(self.max_sensitivity)


def reader(caller: Caller, verb: str, trust: Trust | None = None) -> Memory:
    """One view of all that the key allows, narrowed to the trust."""
    claims = [_claim(project) for project in trust.scopes] if trust else []
    first, *others = (caller.view(one, verb) for one in claims or [{"all_projects": True}])
    view = first.scope(also=others)
    if trust and level(trust.max_sensitivity) < level(caller.max_sensitivity):
        return view.scope(max_sensitivity=trust.max_sensitivity)
    return view


def within(view: Memory, trust: Trust) -> Memory:
    """What both the view and the trust allow. Unlike in `reader`, a scope beyond the key is no error."""
    cap, whole = level(trust.max_sensitivity), view_of(view)
    parts = [replace(one, also=(), max_level=min(cap, one.max_level)) for one in (whole, *whole.also)]
    if trust.scopes:
        parts = [
            replace(one, all_projects=False, project=project)
            for one in parts
            for project in ("", *trust.scopes)
            if one.sees(project, 0)
        ]
    first, *others = dict.fromkeys(parts)
    return viewing(view, replace(first, also=tuple(others)))


def writer(caller: Caller, verb: str, project: str) -> Memory:
    return caller.view(_claim(project), verb)


def writer_of(caller: Caller, verb: str, records: Sequence[Record]) -> Memory:
    """The view that may change these records: a revision names ids, and no project."""
    projects = {record.scope.project for record in records if record.scope.project}
    if len(projects) > 1:
        raise InvalidInput("These records are in different scopes; name only records that share one.")
    return writer(caller, verb, min(projects, default=""))


def find(view: Memory, id: str) -> Record | None:
    try:
        return view.get(id)
    except (NotFound, InvalidInput):  # text that cannot be an id names no record either
        return None


def _claim(project: str) -> dict[str, Any]:
    return {"project": project} if project else {}
