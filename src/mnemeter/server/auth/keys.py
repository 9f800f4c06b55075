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
from typing import Any

from mnemeter.api.memory import Memory
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import plain
from mnemeter.model.scope import Scope, View, level
from mnemeter.model.times import from_micros, optional_time

SCOPE_PARTS = ("tenant", "user", "agent", "project")
_SECRET = re.compile(r"mnm_([0-9a-f]{12})_[0-9a-f]{64}")
_COLUMNS = "id, name, rights, created_at, revoked_at"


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
    memory._names.check(View(also=tuple(named)))
    id = secrets.token_hex(6)
    secret = f"mnm_{id}_{secrets.token_hex(32)}"
    row = (id, checks.optional_label(name, "name"), json.dumps(plain(rights)), memory._engine.now(), None)
    with memory._engine.database.write() as session:
        session.run(
            f"INSERT INTO api_keys ({_COLUMNS}, digest) VALUES (?, ?, ?, ?, ?, ?)", [*row, digest(secret)]
        )
    return _key(row), secret


def list_keys(memory: Memory) -> list[Key]:
    """Every key, revoked or not, oldest first."""
    with memory._engine.database.read() as session:
        return [_key(row) for row in session.rows(f"SELECT {_COLUMNS} FROM api_keys ORDER BY created_at, id")]


def revoke_key(memory: Memory, id: str) -> Key:
    """Revoke a key, named by its id or its secret. Revoking it again changes nothing."""
    given = checks.label(id, "id").strip()
    whole = _SECRET.fullmatch(given)
    with memory._engine.database.write() as session:
        rows = session.rows(
            f"UPDATE api_keys SET revoked_at = coalesce(revoked_at, ?) WHERE id = ? RETURNING {_COLUMNS}",
            [memory._engine.now(), whole[1] if whole else given],
        )
    if not rows:
        raise NotFound("This store has no such key; `mnemeter keys list` shows their ids.")
    return _key(rows[0])


def find_key(memory: Memory, secret: str) -> Key | None:
    """The key with this secret, unless it is revoked."""
    if not (match := _SECRET.fullmatch(secret)):
        return None
    with memory._engine.database.read() as session:
        rows = session.rows(
            f"SELECT digest, {_COLUMNS} FROM api_keys WHERE id = ? AND revoked_at IS NULL", [match[1]]
        )
    stored = bytes(rows[0][0]) if rows else bytes(32)
    return _key(rows[0][1:]) if hmac.compare_digest(stored, digest(secret)) else None


def any_key_made(memory: Memory) -> bool:
    with memory._engine.database.read() as session:
        return bool(session.rows("SELECT 1 FROM api_keys LIMIT 1"))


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


def _key(row: Sequence[Any]) -> Key:
    id, name, document, created_at, revoked_at = row
    rights = json.loads(document)
    for part in ("agents", "projects"):
        rights[part] = rights[part] and tuple(rights[part])
    rights["shared"] = tuple(Scope(**scope) for scope in rights["shared"])
    return Key(id, name, Rights(**rights), from_micros(created_at), optional_time(revoked_at))
