"""Making, finding and revoking keys. The store holds only their hashes."""

from __future__ import annotations

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from mnemeter.api.hosting import database_of, time_of, viewing
from mnemeter.api.memory import Memory
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import plain
from mnemeter.model.scope import Scope, View, level
from mnemeter.model.times import from_micros, optional_time
from mnemeter.store import api_keys

SCOPE_PARTS = ("tenant", "user", "agent", "project")
_SECRET = re.compile(r"mnm_([0-9a-f]{12})_[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Rights:
    """No tenant means the default one. No user, agents or projects means any in the tenant."""

    tenant: str | None = None
    user: str | None = None
    agents: tuple[str, ...] | None = None
    projects: tuple[str, ...] | None = None
    max_sensitivity: str = "hyper"
    write: bool = True
    shared: tuple[Scope, ...] = ()
    rate: float | None = None


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    name: str | None
    rights: Rights
    created_at: datetime
    revoked_at: datetime | None


def create_key(
    memory: Memory,
    *,
    name: str | None = None,
    tenant: str | None = None,
    user: str | None = None,
    agents: Sequence[str] | None = None,
    projects: Sequence[str] | None = None,
    max_sensitivity: str = "hyper",
    write: bool = True,
    shared: Sequence[Mapping[str, str]] = (),
    rate: float | None = None,
) -> tuple[Key, str]:
    """A new key and its secret, which cannot be had again. `rate` is in requests a second."""
    level(max_sensitivity, "max_sensitivity")
    rights = Rights(
        tenant=checks.optional_label(tenant, "tenant"),
        user=checks.optional_label(user, "user"),
        agents=_names(agents, "agents"),
        projects=_names(projects, "projects"),
        max_sensitivity=max_sensitivity,
        write=checks.flag(write, "write"),
        shared=tuple(_shared(scope, tenant) for scope in checks.items(shared, "shared", limits.SHARED_VIEWS)),
        rate=None if rate is None else checks.number(rate, "rate", 0.001, 1e9),
    )
    named = [View(tenant=rights.tenant or "", user=rights.user or "")]
    named += [View(agent=agent) for agent in rights.agents or ()]
    named += [View(project=project) for project in rights.projects or ()]
    viewing(memory, View(also=tuple(named)))  # warns of odd names
    id = secrets.token_hex(6)
    secret = f"mnm_{id}_{secrets.token_hex(32)}"
    label = checks.optional_label(name, "name")
    row = api_keys.KeyRow(id, label, json.dumps(plain(rights)), time_of(memory), None, digest(secret))
    api_keys.insert(database_of(memory), row)
    return _key(row), secret


def list_keys(memory: Memory) -> list[Key]:
    """Every key, revoked or not, oldest first."""
    return [_key(row) for row in api_keys.oldest_first(database_of(memory))]


def revoke_key(memory: Memory, id: str) -> Key:
    """Revoke a key, named by its id or its secret. Revoking it again changes nothing."""
    given = checks.label(id, "id").strip()
    whole = _SECRET.fullmatch(given)
    if not (row := api_keys.revoke(database_of(memory), whole[1] if whole else given, time_of(memory))):
        raise NotFound("This store has no such key; `mnemeter keys list` shows their ids.")
    return _key(row)


def find_key(memory: Memory, secret: str) -> Key | None:
    """The key with this secret, unless it is revoked."""
    if not (match := _SECRET.fullmatch(secret)):
        return None
    row = api_keys.unrevoked(database_of(memory), match[1])
    same = hmac.compare_digest(bytes(row.digest) if row else bytes(32), digest(secret))
    return _key(row) if row and same else None


def any_key_made(memory: Memory) -> bool:
    return api_keys.any_made(database_of(memory))


def digest(secret: str) -> bytes:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


def _names(values: object, name: str) -> tuple[str, ...] | None:
    if values is None:
        return None
    names = [checks.label(one, f"One of {name}") for one in checks.items(values, name, limits.SHARED_VIEWS)]
    if not names:
        raise InvalidInput(f"{name} is empty; name some, or leave it out to allow any.")
    return tuple(dict.fromkeys(names))


def _shared(scope: object, tenant: str | None) -> Scope:
    parts = {
        checks.choice(part, "A shared scope's part", SCOPE_PARTS): checks.label(value, part)
        for part, value in checks.json_object(scope, "A shared scope").items()
    }
    return Scope(parts.pop("tenant", tenant), **parts)


def _key(row: api_keys.KeyRow) -> Key:
    id, name, document, created_at, revoked_at, _ = row
    rights = json.loads(document)
    for part in ("agents", "projects"):
        rights[part] = rights[part] and tuple(rights[part])
    rights["shared"] = tuple(Scope(**scope) for scope in rights["shared"])
    return Key(id, name, Rights(**rights), from_micros(created_at), optional_time(revoked_at))
