"""Lossless export and import. An import checks the whole file, then stores it bucket by bucket."""

from __future__ import annotations

import logging
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from mnemeter.embedding import Embedder, Encoder, load_encoder
from mnemeter.engine import Engine
from mnemeter.model.errors import InvalidInput, MnemeterError
from mnemeter.model.record import Result
from mnemeter.store import records
from mnemeter.store.buckets import any_bucket, find_bucket
from mnemeter.store.location import Location
from mnemeter.store.settings import read_settings, write_settings
from mnemeter.transfer.archive.digests import Resalter
from mnemeter.transfer.archive.layout import TABLES, Line, to_row
from mnemeter.transfer.archive.merging import Encoded, Merger
from mnemeter.transfer.archive.reader import is_archive, read_lines
from mnemeter.transfer.archive.writer import Exported, Progress, export_archive, unreported
from mnemeter.write.indexing import encode_rows
from mnemeter.write.masking import masked

__all__ = ["Exported", "Imported", "export_archive", "import_archive", "is_archive"]

_WRITTEN = {
    "records": ("text", "tags", "metadata", "payload", "provenance"),
    "audit": ("reason",),
    "properties": ("document",),
    "queries": ("query",),
}
_BATCH = 256
_log = logging.getLogger("mnemeter")


@dataclass(frozen=True, slots=True)
class Imported(Result):
    stored: int
    """Records that were added, or brought up to a later state."""
    unchanged: int


def import_archive(
    path: str | Path,
    location: Location = None,
    *,
    embedder: str | Embedder | None = None,
    progress: Progress = unreported,
) -> Imported:
    """Add what the store lacks of an archive. It is safe to run again, whatever stopped it."""
    path = Path(path)
    try:
        total = sum(kind == "records" for kind, _ in read_lines(path))
    except InvalidInput as error:
        raise InvalidInput(f"{error} Nothing was stored.") from error
    engine = Engine(location, embedder, None, count_recalls=False)
    with closing(engine.database):
        lines = read_lines(path)
        job = _Import(engine, next(lines)[1], total, progress)
        try:
            for head, rows in _buckets(lines):
                job.add_bucket(head, rows)
        except MnemeterError as error:
            done = job.stored + job.unchanged
            raise type(error)(
                f"{error} The first {done:,} of the {total:,} memories in {path} are stored and the rest "
                "are not; run the import again to go on."
            ) from error
    if job.unrecognisable:
        _log.warning(
            "%d erased message(s) stay out of this store, but it cannot recognise them: sending their "
            "transcript again would store them anew. An import into an empty store keeps that protection.",
            job.unrecognisable,
        )
    return Imported(job.stored, job.unchanged)


def _buckets(lines: Iterator[tuple[str, Line]]) -> Iterator[tuple[Line, Iterator[tuple[str, Line]]]]:
    head: Line = {}

    def owner(item: tuple[str, Line]) -> Line:
        nonlocal head
        if item[0] == "bucket":
            head = item[1]
        return head

    for bucket, group in groupby(lines, owner):
        if bucket:
            yield bucket, (item for item in group if item[0] in TABLES)


def _batches(lines: Iterable[tuple[str, Line]]) -> Iterator[tuple[str, list[Line]]]:
    for kind, group in groupby(lines, itemgetter(0)):
        while batch := [line for _, line in islice(group, _BATCH)]:
            yield kind, batch


class _Import:
    def __init__(self, engine: Engine, header: Line, total: int, progress: Progress) -> None:
        self._engine, self._total, self._progress = engine, total, progress
        self._salt = bytes.fromhex(header["salt"])
        self._encoder = self._choose_encoder(header["embedder"])
        self._read = self.stored = self.unchanged = self.unrecognisable = 0
        with engine.database.write() as session:
            self._settings = read_settings(session)
            if not any_bucket(session):
                # Only under the source's salt do the digests of erased messages still match.
                self._settings = self._settings._replace(salt=self._salt)
                write_settings(session, self._settings)

    def _choose_encoder(self, source: str | None) -> Encoder:
        """The one named, else the store's, else the source's."""
        with self._engine.database.read() as session:
            own = read_settings(session).embedder
        if own or self._engine.named_encoder or not source:
            return self._engine.encoder()
        if "://" in source:
            raise InvalidInput(
                f"The archive was embedded by {source!r}. A file may not choose where text and keys are "
                "sent, so name that or another with --embedder. Nothing was stored."
            )
        return load_encoder(source)

    def add_bucket(self, head: Line, lines: Iterable[tuple[str, Line]]) -> None:
        """Encode into a private temporary file first, so that the write lock is held only to copy it."""
        resalter = Resalter(self._salt, self._settings)
        with tempfile.TemporaryFile() as spool:
            count = 0
            for kind, batch in _batches((kind, resalter.restated(kind, line)) for kind, line in lines):
                batch = [self._masked(kind, line) for line in batch]
                pickle.dump((kind, batch, self._encode(head, batch) if kind == "records" else {}), spool)
                count += 1
            spool.seek(0)
            with self._engine.database.write() as session:
                merger = Merger(session, head, self._encoder)
                for _ in range(count):
                    merger.add(*pickle.load(spool))
                merger.finish(self._engine.now())
        self.stored += merger.stored
        self.unchanged += merger.unchanged
        self.unrecognisable += resalter.unrecognisable

    def _masked(self, kind: str, line: Line) -> Line:
        names = _WRITTEN.get(kind, ())
        return line | dict(zip(names, masked(self._engine, [line[name] for name in names]), strict=True))

    def _encode(self, head: Line, lines: list[Line]) -> Encoded:
        with self._engine.database.read() as session:
            bucket = find_bucket(session, (head["tenant"], head["user"], head["agent"]))
            ids = session.among("id", [line["id"] for line in lines])
            held = {row.id for row in records.select(session, bucket, ids)} if bucket else set()
        rows = [to_row(line) for line in lines if line["id"] not in held]
        encoded = dict(zip((row.id for row in rows), encode_rows(self._encoder, rows), strict=True))
        self._read += len(lines)
        self._progress("Importing", self._read, self._total)
        return encoded
