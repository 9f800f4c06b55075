"""The settings in force, and whether a store is sound."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mnemeter.embedding.specs import DEFAULT_EMBEDDER, load_encoder
from mnemeter.engine import require_same_embedder
from mnemeter.model.errors import EmbedderError, StoreError
from mnemeter.model.record import Result
from mnemeter.recall.profile import NEEDS_REINDEX
from mnemeter.recall.ranking import tuned
from mnemeter.store import integrity
from mnemeter.store.database import Session
from mnemeter.store.location import Location, open_database, resolve_location
from mnemeter.store.passages import (
    PARTS,  # noqa: F401 (released under this path)
    predate_statements,
)
from mnemeter.store.settings import Settings, read_settings
from mnemeter.store.tenants import tunings
from mnemeter.transfer.archive.writer import Progress, unreported
from mnemeter.write.reindexing import reindex

_URLS = ("MNEMETER_EMBEDDING_URL", "MNEMETER_MODEL_URL", "MNEMETER_LOCOMO_URL")
_KEYS = ("MNEMETER_ENCRYPTION_KEY", "MNEMETER_EMBEDDING_API_KEY", "MNEMETER_MODEL_API_KEY", "OPENAI_API_KEY")
_REBUILD, _RESTORE = "run `mnemeter doctor --rebuild`", "restore a backup"
_FAULTS = {
    "passages": ("missing, stray or malformed passages", _REBUILD),
    "segments": ("segments that differ from their records", _REBUILD),
    "filters": ("missing or stray entries", _REBUILD),
    "edges": ("edges to a missing record", _RESTORE),
    "history": ("entries of a missing record", _RESTORE),
    "buckets": ("rows outside any bucket", _RESTORE),
}


@dataclass(frozen=True, slots=True)
class Setting(Result):
    name: str
    value: str
    source: str


@dataclass(frozen=True, slots=True)
class Check(Result):
    name: str
    fault: str | None
    """What is wrong and what to do; None if it passed."""


@dataclass(frozen=True, slots=True)
class Diagnosis(Result):
    settings: list[Setting]
    checks: list[Check]

    @property
    def healthy(self) -> bool:
        return not any(check.fault for check in self.checks)


def diagnose(location: Location = None, embedder: str | None = None) -> Diagnosis:
    resolved, stored, notices = resolve_location(location), None, []
    try:
        if "://" not in resolved and resolved != ":memory:" and not Path(resolved).expanduser().exists():
            raise StoreError(f"There is no store at {resolved}; check --db. `mnemeter remember` creates one.")
        with closing(open_database(resolved)) as database, database.read() as session:
            stored = read_settings(session)
            checks = [_database(session, resolved), _embedder(stored, embedder), *_contents(session, stored)]
            if predate_statements(session, stored.generation):
                notices.append(Setting("upgrade", NEEDS_REINDEX, "the store"))
            if not all(tuned.models(tuning, stored.embedder or "") for tuning in tunings(session)):
                notices.append(Setting("tuning", tuned.SET_ASIDE, "the store"))
    except StoreError as error:
        checks = [Check("database", str(error))]
    return Diagnosis([*_settings(location, embedder, stored), *notices], checks)


def rebuild(location: Location = None, progress: Progress = unreported) -> int:
    """Derive every index anew from the records, and return how many there are."""
    with closing(open_database(location)) as database:
        integrity.rebuild_lookups(database, postgres="://" in resolve_location(location))
    return reindex(location, None, lambda done, total: progress("Rebuilding", done, total))


def _without_secrets(value: str) -> str:
    """An address may hold a password or key before its host, or in its query."""
    if "://" not in value:
        return value
    scheme, _, rest = value.partition("://")
    if re.search(r"\?.*@", rest):  # no telling which of the two belongs to a password
        return f"{scheme}://***"
    return f"{scheme}://" + re.sub(r"\?.*", "?***", re.sub(r".*@", "***@", rest))


def _first(name: str, *candidates: tuple[str | None, str]) -> Setting:
    value, source = next((value, source) for value, source in candidates if value)
    return Setting(name, _without_secrets(value), source)


def _settings(location: Location, embedder: str | None, stored: Settings | None) -> Iterator[Setting]:
    variable = os.environ.get
    yield _first(
        "store",
        (None if location is None else os.fspath(location), "--db"),
        (variable("MNEMETER_DB"), "MNEMETER_DB"),
        (resolve_location(None), "default"),
    )
    yield _first(
        "embedder",
        (embedder, "--embedder"),
        (variable("MNEMETER_EMBEDDER"), "MNEMETER_EMBEDDER"),
        (stored.embedder if stored else None, "the store"),
        (DEFAULT_EMBEDDER, "default"),
    )
    if stored and stored.embedder:
        yield _first("built with", (f"{stored.embedder}, {stored.dimensions} dimensions", "the store"))
    if stored and stored.next_embedder:
        yield _first("unfinished reindex", (stored.next_embedder, "the store"))
    for name in (*_URLS, "MNEMETER_CACHE", "MNEMETER_THREADS", "MNEMETER_RANKER", *_KEYS):
        shown = "set (hidden)" if name in _KEYS and variable(name) else variable(name)
        yield _first(name, (shown, "environment"), ("not set", "default"))


def _database(session: Session, location: str) -> Check:
    faults = integrity.backend_faults(session, postgres="://" in location)
    return Check("database", f"{'; '.join(faults)}; {_RESTORE}" if faults else None)


def _embedder(settings: Settings, named: str | None) -> Check:
    try:
        if named := named or os.environ.get("MNEMETER_EMBEDDER"):
            require_same_embedder(settings, load_encoder(named))
    except EmbedderError as error:
        return Check("embedder", _without_secrets(str(error)))
    return Check("embedder", None)


def _contents(session: Session, settings: Settings) -> Iterator[Check]:
    for name, count in integrity.bad_rows(session, settings).items():
        what, remedy = _FAULTS[name]
        yield Check(name, f"{what}: {count:,}; {remedy}" if count else None)
