"""Streaming a snapshot of a store as an archive."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from mnemeter.files.text import replacing
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.model.record import Result
from mnemeter.store import records, tables
from mnemeter.store.buckets import Bucket, list_buckets
from mnemeter.store.clauses import at_least, below
from mnemeter.store.database import Clause, Session
from mnemeter.store.location import Location, open_database
from mnemeter.store.settings import read_settings
from mnemeter.transfer.archive.layout import BUCKET, FORMAT, TABLES, VERSION, Line
from mnemeter.transfer.archive.reader import is_archive

Progress = Callable[[str, int, int], None]
_PAGE = 1024


@dataclass(frozen=True, slots=True)
class Exported(Result):
    records: int
    buckets: int


def unreported(step: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


def export_archive(
    path: str | Path,
    location: Location = None,
    *,
    tenant: str | None = None,
    user: str | None = None,
    progress: Progress = unreported,
) -> Exported:
    """Write the store, a tenant or a user to `path`, which appears only once it is whole."""
    path = Path(path)
    if path.exists() and not (path.is_file() and _replaceable(path)):
        raise InvalidInput(f"{path} exists and is not an earlier export; choose another name or remove it.")
    with replacing(path) as file:
        Path(file.name).chmod(0o600)
        return write_archive(file, location, tenant=tenant, user=user, progress=progress)


def _replaceable(path: Path) -> bool:
    return not path.stat().st_size or is_archive(path)


def write_archive(
    file: BinaryIO, location: Location, *, tenant: str | None, user: str | None, progress: Progress
) -> Exported:
    if "" in (tenant, user):
        raise InvalidInput("The tenant or user is empty; give a name, or leave it out.")
    with closing(open_database(location)) as database, database.read() as session:
        # As everywhere else, a user with no tenant is the default tenant's.
        buckets = list_buckets(session, tenant=tenant or ("" if user else None), user=user)
        if not buckets and (tenant or user):
            raise NotFound("The store holds nothing for that tenant or user; check both names.")
        total = sum(records.count(session, bucket) for bucket in buckets)
        settings = read_settings(session)
        header = {"format": FORMAT, "version": VERSION, "salt": bytes(settings.salt).hex()}
        _write(file, "header", header | {"embedder": settings.embedder})
        lines, done = 1, 0
        for kind, line in chain.from_iterable(_bucket_lines(session, bucket) for bucket in buckets):
            _write(file, kind, line)
            lines += 1
            if kind == "records":
                if done % _PAGE == 0:
                    progress("Exporting", done, total)
                done += 1
        _write(file, "end", {"lines": lines + 1})
        return Exported(records=done, buckets=len(buckets))


def _write(file: BinaryIO, kind: str, line: Line) -> None:
    file.write(json.dumps({"kind": kind, **line}, ensure_ascii=False).encode() + b"\n")


def _bucket_lines(session: Session, bucket: Bucket) -> Iterator[tuple[str, Line]]:
    yield "bucket", {name: getattr(bucket, name) for name in BUCKET}
    for name in TABLES:
        for line in table_lines(session, bucket, name):
            yield name, line


def table_lines(session: Session, bucket: Bucket, name: str) -> Iterator[Line]:
    table = TABLES[name]
    documents = table.documents
    pages: list[list[Clause]] = [[]]
    if (first := table.key[0]) in table.seqs:
        pages = [[at_least(first, n), below(first, n + _PAGE)] for n in range(0, bucket.size, _PAGE)]
    for page in pages:
        rows = tables.read(session, bucket, name, table.columns, *page)
        lines = [dict(zip(table.columns, row, strict=True)) for row in rows]
        # Sorted here, because databases collate text differently.
        for line in sorted(lines, key=itemgetter(*table.key)):
            for column in documents:
                empty = {"list": "[]", "dict": "{}", "json": "null"}[table.columns[column]]
                line[column] = json.loads(line[column] or empty)
            yield line
