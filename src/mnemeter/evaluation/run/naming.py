"""From what the user names to a data set: a file, a public download, or a gold list and a live store."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from mnemeter.api.hosting import Location, is_postgres
from mnemeter.evaluation.datasets import load_dataset
from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.datasets.download import locomo_file
from mnemeter.evaluation.gold.gold_list import looks_like_gold, read_gold
from mnemeter.evaluation.gold.live import LiveStore, open_store
from mnemeter.evaluation.gold.origins import none_warning
from mnemeter.evaluation.gold.snapshot import SERVED_COPY, Snapshot, take_snapshot
from mnemeter.evaluation.systems import SystemSpec, resolve_systems
from mnemeter.evaluation.systems.disposable import disposables_in
from mnemeter.llm.endpoint import ENDPOINT_PREFIX
from mnemeter.model.errors import EmbedderError, InvalidInput

_log = logging.getLogger("mnemeter")
_UNMATCHED_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Source:
    dataset: Dataset
    store: LiveStore | None = None

    def adapt(self, systems: Sequence[SystemSpec]) -> list[SystemSpec]:
        """With a live store, `mnemeter` is that store. Every other system is fed its memories."""
        return self.store.adapt(systems, self.dataset) if self.store else list(systems)

    def systems(self, names: Sequence[str], embedder: str | None) -> list[SystemSpec]:
        """Unless an embedder is named, a frozen copy gets its store's, if that can be had here."""
        systems = resolve_systems(names, embedder=embedder)
        own = self.dataset.embedder
        # A file may not choose to send text and keys to an endpoint.
        if own and not (embedder or self.store or own.lower().startswith(ENDPOINT_PREFIX)):
            with suppress(EmbedderError):  # the report warns that the embedders differ
                (copy,) = resolve_systems(["mnemeter"], embedder=own)
                systems = [copy if spec.name == copy.name else spec for spec in systems]
        return self.adapt(systems)


@contextmanager
def open_source(
    dataset: str | PathLike[str] | None,
    *,
    db: Location = None,
    scope: Mapping[str, str] | None = None,
    timezone: str = "UTC",
    audit: Path | None = None,
    copy: bool = False,
) -> Iterator[Source]:
    """With `db`, `dataset` is a gold list, and `scope` and `timezone` fill in what its rows leave out.

    A self-contained data set with a PostgreSQL `db` runs there instead, in schemas that are removed after.
    With `copy`, `mnemeter` is a frozen copy of the store, which may be written to.
    """
    scope = {name: value for name, value in (scope or {}).items() if value is not None}
    if db is None:
        if scope:
            raise InvalidInput(f"--{min(scope).replace('_', '-')} chooses part of a live store. Add --db.")
        yield Source(_load(dataset, audit))
        return
    if is_postgres(db) and not scope and (whole := _self_contained(dataset, audit)):
        with disposables_in(str(db)):
            yield Source(whole)
        return
    if dataset is None:
        raise InvalidInput(
            "--db needs a gold list: mnemeter eval GOLD --db STORE. `mnemeter label` makes one."
        )
    if audit is not None:
        raise InvalidInput("--audit corrects LoCoMo's labels, not a gold list. Leave it out.")
    with open_store(db) as store:
        snapshot = snapshot_of(store, Path(dataset).expanduser(), scope, timezone, vectors=copy)
        if store.served:
            _warn_of_server(snapshot.dataset, copy)
        yield Source(snapshot.dataset, None if copy else store)


def _warn_of_server(dataset: Dataset, copy: bool) -> None:
    if copy:
        _log.warning("%s", SERVED_COPY)
    elif timed := sum(bool(one.asked_at) for haystack in dataset.haystacks() for one in haystack.questions):
        _log.warning(
            "A server keeps its own time, so it ignores the asked_at of %d of the queries. "
            "To place words like 'last week', give --db the database itself.",
            timed,
        )


def snapshot_of(
    store: LiveStore, gold: Path, scope: Mapping[str, str], timezone: str, *, vectors: bool = True
) -> Snapshot:
    """Labels that match nothing are counted in the data set, and logged with their place."""
    if not (entries := read_gold(gold, scope, timezone)):
        raise InvalidInput(f"{gold} has no queries. `mnemeter label` helps to add them.")
    snapshot = take_snapshot(store, entries, gold.stem, vectors=vectors)
    if snapshot.unmatched and not snapshot.dataset.survey().questions:
        raise InvalidInput(
            f"No label matches the store. {snapshot.unmatched[0]} Check --db, --tenant, --user and --agent."
        )
    for sentence in snapshot.unmatched[:_UNMATCHED_SHOWN]:
        _log.warning("%s", sentence)
    if (more := len(snapshot.unmatched) - _UNMATCHED_SHOWN) > 0:
        _log.warning("%d more labels match nothing.", more)
    if unanswered := sum(not entry.fields.should_return for entry in entries):
        _log.warning("%s", none_warning(unanswered, len(entries)))
    return snapshot


def _self_contained(name: str | PathLike[str] | None, audit: Path | None) -> Dataset | None:
    try:
        return _load(name, audit)
    except InvalidInput:
        if name is not None and looks_like_gold(Path(name).expanduser()):
            return None
        raise


def _load(name: str | PathLike[str] | None, audit: Path | None) -> Dataset:
    if name is None:
        return load_dataset(audit=audit)
    path = Path(name).expanduser()
    if str(name).lower() == "locomo" and not path.is_file():
        path = locomo_file()
    try:
        return load_dataset(path, audit=audit)
    except InvalidInput:
        if looks_like_gold(path):
            raise InvalidInput(f"{path} is a gold list. Name the store that it labels with --db.") from None
        raise
