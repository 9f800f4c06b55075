"""A document that is imported again: what its new edition lacks is retired, and keeps its history."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from mnemeter.engine import Engine
from mnemeter.files.objects import Json
from mnemeter.model.checks import encodable
from mnemeter.model.scope import View
from mnemeter.store import records, trail
from mnemeter.store.buckets import find_bucket, lock_bucket
from mnemeter.store.clauses import present
from mnemeter.store.rows import Row
from mnemeter.transfer.importers.entries import Entry
from mnemeter.transfer.importers.sources import Source
from mnemeter.write.masking import masked
from mnemeter.write.remembering import Note
from mnemeter.write.revision import Change, retract_row, supersede_row

REMOVED_FROM = "removed_from"
"""In the metadata of a note that an import retired. Unlike one that a user retired, it may come back."""

_SIGNER = "import"
_MOST_COMPARISONS = 100_000


class Editions:
    """A note's provenance names each file that holds it."""

    def __init__(self, engine: Engine, view: View) -> None:
        self._engine, self._view = engine, view
        self.retired = 0

    def sign(self, source: Source, entries: Sequence[Entry]) -> None:
        signature = self._signature(source)
        self._earlier.setdefault(signature["ref"], set())  # read before the first write
        for _, note in entries:
            if isinstance(note, Note):
                note.row.provenance.append(signature)

    def replace(self, source: Source, kept: set[int]) -> None:
        """`kept` are the notes of the file as it is now."""
        signature = self._signature(source)
        earlier = self._earlier.pop(signature["ref"], set())
        if not (gone := earlier - kept):
            return
        change = Change(self._engine.now(), reason="its file was edited", actor=_SIGNER)
        with self._engine.database.write() as session:
            bucket = lock_bucket(session, self._view.bucket)
            # What a user has merged inherits the provenance, but is no longer the file's.
            merges = trail.edges_at(session, bucket, "source", list(gone), ["merged_from"])
            gone -= {edge.source for edge in merges}
            olds = records.select(session, bucket, session.among("seq", list(gone)), records.CURRENT)
            few = len(olds) * len(kept - earlier) <= _MOST_COMPARISONS
            news = list(records.by_seq(session, bucket, list(kept - earlier)).values()) if few else []
            for old in olds:
                others = [each for each in old.provenance if each != signature]
                if any(map(_still_holds, others)):
                    records.update(session, bucket, old, change.now, provenance=others)
                    continue
                marked = old.metadata | {REMOVED_FROM: encodable(source.path.name)}
                records.update(session, bucket, old, change.now, metadata=marked)
                if new := _rewording(old, news):
                    news.remove(new)
                    supersede_row(session, bucket, old, new, change)
                else:
                    retract_row(session, bucket, old, change)
                self.retired += 1

    def _signature(self, source: Source) -> Json:
        path = masked(self._engine, encodable(str(source.path.resolve())), warn=False)
        return {"kind": "artifact", "ref": path, "created_by": _SIGNER}

    @cached_property
    def _earlier(self) -> dict[str, set[int]]:
        """The notes of each file before this import, found in one scan however many files there are."""
        notes = defaultdict[str, set[int]](set)
        with self._engine.database.read() as session:
            if bucket := find_bucket(session, self._view.bucket):
                own = records.owned_by(self._view, every_project=False)
                for row in records.select(session, bucket, present("provenance"), records.CURRENT, own):
                    for each in row.provenance:
                        if each.get("created_by") == _SIGNER and "ref" in each:
                            notes[each["ref"]].add(row.seq)
        return notes


def _still_holds(source: Json) -> bool:
    """A folder that was moved must not keep its notes current under its old path."""
    if source.get("created_by") != _SIGNER:
        return True
    path = Path(source.get("ref", ""))
    return any(map(os.path.isfile, (path, *path.parents)))  # a parent may be a zip


def _rewording(old: Row, news: Sequence[Row]) -> Row | None:
    """The new note that shares most of its words with `old`, their headings aside."""

    def likeness(new: Row) -> float:
        heading = old.text.partition(": ")[0] + ": "
        start = len(heading) if new.text.startswith(heading) else 0
        first, second = (set(row.text[start:].lower().split()) for row in (old, new))
        return len(first & second) / max(len(first), len(second), 1)

    best = max(news, key=likeness, default=None)
    return best if best and likeness(best) > 0.5 else None
