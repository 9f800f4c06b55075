"""What holds for all of a tenant's users: whether queries are logged, and the tuned ranker."""

from __future__ import annotations

from typing import NamedTuple

from mnemeter.store.database import Session


class Tenant(NamedTuple):
    log_days: float = 0
    erasures: int = 0
    """Tells other processes that the queries in their buffers may be ones that were erased."""
    tuning: str | None = None


def read_tenant(session: Session, name: str) -> Tenant:
    rows = session.rows("SELECT log_days, erasures, tuning FROM tenants WHERE tenant = ?", [name])
    return Tenant(*rows[0]) if rows else Tenant()


def lock_tenant(session: Session, name: str, *, erasing: bool = False) -> Tenant:
    """Take this before any bucket's lock. A tenant that logs nothing needs none."""
    rows = session.rows(
        "UPDATE tenants SET erasures = erasures + ? WHERE tenant = ? AND log_days > 0 "
        "RETURNING log_days, erasures, tuning",
        [int(erasing), name],
    )
    return Tenant(*rows[0]) if rows else Tenant()


def set_tenant(session: Session, name: str, **values: float | str | None) -> None:
    session.run("INSERT INTO tenants VALUES (?, 0, 0, NULL) ON CONFLICT DO NOTHING", [name])
    changes = ", ".join(f"{column} = ?" for column in values)
    session.run(f"UPDATE tenants SET {changes} WHERE tenant = ?", [*values.values(), name])


def tunings(session: Session) -> list[str]:
    return [tuning for (tuning,) in session.rows("SELECT tuning FROM tenants WHERE tuning IS NOT NULL")]


def logging_tenants(session: Session) -> dict[str, float]:
    return dict(session.rows("SELECT tenant, log_days FROM tenants WHERE log_days > 0"))
