"""Who is calling, and the view of the store that their key and their claim come to."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mnemeter.api.hosting import viewing
from mnemeter.api.memory import VERBS, Memory
from mnemeter.api.verbs.catalogue import Access, Verb
from mnemeter.model import checks, limits
from mnemeter.model.errors import Forbidden, InvalidInput, Unauthenticated
from mnemeter.model.scope import HIGHEST, Scope, View, level
from mnemeter.server.auth import keys
from mnemeter.server.auth.keys import SCOPE_PARTS, Rights
from mnemeter.server.auth.rates import RateLimiter

ADMIN = "admin"
"""The id of the caller who holds the admin key."""
_CLAIMS = (*SCOPE_PARTS, "all_projects", "max_sensitivity", "also")


class Gatekeeper:
    def __init__(self, memory: Memory, admin_key: str | None = None) -> None:
        if admin_key is not None and not admin_key.strip():
            raise InvalidInput("The admin key is empty; give a long random one, or none at all.")
        self._memory = memory
        self._admin_digest = None if admin_key is None else keys.digest(admin_key.strip())
        self._closed = admin_key is not None
        self._rates = RateLimiter()

    @property
    def open(self) -> bool:
        """There is no admin key, and no key was ever made. Once false, it stays so."""
        if not self._closed and keys.any_key_made(self._memory):
            self._closed = True
        return not self._closed

    def admit(self, authorization: str | None) -> Caller:
        """Keys are looked up on each call, so a revocation holds on every server at once."""
        if self.open:
            return Caller(self._memory, "open", Rights(), admin=True)
        scheme, _, rest = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer" or not (secret := rest.strip()):
            raise Unauthenticated("This server needs a key; send `Authorization: Bearer KEY`.")
        if self._admin_digest and hmac.compare_digest(self._admin_digest, keys.digest(secret)):
            return Caller(self._memory, ADMIN, Rights(), admin=True)
        if (key := keys.find_key(self._memory, secret)) is None:
            raise Unauthenticated("The key is unknown or revoked; make one with `mnemeter keys create`.")
        if key.rights.rate is not None:
            self._rates.spend(key.id, key.rights.rate)
        return Caller(self._memory, key.id, key.rights)


@dataclass(frozen=True, slots=True)
class Caller:
    _memory: Memory
    id: str
    rights: Rights
    admin: bool = False

    @property
    def max_sensitivity(self) -> str:
        return self.rights.max_sensitivity

    @property
    def projects(self) -> tuple[str, ...] | None:
        """None means any."""
        return self.rights.projects

    def view(self, scope: Mapping[str, Any] | None, verb: Verb | str) -> Memory:
        """The claimed scope, for one call. A refusal depends on the key alone, never on what is stored."""
        verb = VERBS[verb] if isinstance(verb, str) else verb
        claim = _checked({} if scope is None else scope)
        if verb.writes and not self.rights.write:
            raise Forbidden(f"This key only reads; {verb.name} needs one that writes.")
        view = self._own(claim)
        view = view.narrowed(also=self._also(claim))
        if verb.writes and not self.admin:
            self._require_within_reach(view, verb)
        return viewing(self._memory, view if self.rights.write else replace(view, read_only=True))

    def _own(self, claim: Mapping[str, Any]) -> View:
        rights = self.rights
        agent = _within(claim, "agent", rights.agents)
        if rights.agents and not agent:
            raise Forbidden(f"This key has several agents; name one of {', '.join(rights.agents)}.")
        view = View(
            tenant=_within(claim, "tenant", None if self.admin else (rights.tenant or "",)),
            user=_within(claim, "user", None if rights.user is None else (rights.user,)),
            agent=agent,
            max_level=self._ceiling(claim),
            project_only=rights.projects is not None,
        )
        if not claim.get("all_projects"):
            return replace(view, project=_within(claim, "project", rights.projects))
        if rights.projects is None:
            return replace(view, all_projects=True, read_only=True)
        first, *others = (replace(view, project=project, read_only=True) for project in rights.projects)
        return replace(first, also=tuple(others))

    def _ceiling(self, claim: Mapping[str, Any]) -> int:
        wanted = level(claim.get("max_sensitivity", self.max_sensitivity), "max_sensitivity")
        if wanted > level(self.max_sensitivity):
            raise Forbidden(f"This key is limited to {self.max_sensitivity} sensitivity; ask for no more.")
        return wanted

    def _also(self, claim: Mapping[str, Any]) -> tuple[View, ...]:
        if "also" not in claim:
            return tuple(_view_of(scope, level(self.max_sensitivity)) for scope in self.rights.shared)
        views = []
        for other in map(_checked, checks.items(claim["also"], "also", limits.SHARED_VIEWS)):
            if other.get("also"):
                raise InvalidInput("A scope in also cannot have its own also; put them all in one list.")
            named = Scope(other.get("tenant", self.rights.tenant), *map(other.get, SCOPE_PARTS[1:]))
            granted = named in self.rights.shared and not other.get("all_projects")
            views.append(_view_of(named, self._ceiling(other)) if granted else self._own(other))
        return tuple(views)

    def _require_within_reach(self, view: View, verb: Verb) -> None:
        if self.projects and not view.project:
            raise Forbidden(f"This key writes only within a project; name one of {', '.join(self.projects)}.")
        if verb.access is Access.ADMINISTERS and view.unscoped:
            raise Forbidden(
                f"With no scope, {verb.name} covers every tenant; name a user, agent or project, "
                "or use the admin key."
            )
        limited = self.projects or self.rights.agents or level(self.max_sensitivity) < HIGHEST
        if verb.access is Access.GOVERNS_TENANT and (limited or self.rights.user):
            raise Forbidden(f"{verb.name} affects the whole tenant; use a key that covers all of it.")
        if verb.access is Access.WRITES_ACROSS_SCOPES and limited:
            raise Forbidden(
                f"{verb.name} spans every agent, project and sensitivity, which is more than this key "
                "covers; use erase_all, or a wider key."
            )


def _checked(scope: object) -> Mapping[str, Any]:
    if not isinstance(scope, Mapping):
        raise InvalidInput('A scope must be an object, like {"user": "ada"}.')
    for part, value in scope.items():
        checks.choice(part, "A scope's part", _CLAIMS)
        if value is None or value == "":
            raise InvalidInput(f"The scope's {part} is empty; give a value, or leave {part} out.")
        if part in SCOPE_PARTS:
            checks.label(value, part)
    if checks.flag(scope.get("all_projects", False), "all_projects") and "project" in scope:
        raise InvalidInput("Give a scope project or all_projects, not both.")
    return scope


def _within(claim: Mapping[str, Any], part: str, allowed: tuple[str, ...] | None) -> str:
    """The claimed name; left out, the key's own if it has just one, else the default."""
    if part not in claim:
        return allowed[0] if allowed and len(allowed) == 1 else ""
    if allowed is not None and claim[part] not in allowed:
        raise Forbidden(f"This key does not cover that {part}; leave {part} out, or use a key that does.")
    return str(claim[part])


def _view_of(scope: Scope, max_level: int) -> View:
    return View(
        scope.tenant or "", scope.user or "", scope.agent or "", scope.project or "", max_level=max_level
    )
