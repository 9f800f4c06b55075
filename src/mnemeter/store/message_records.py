"""The records of a whole transcript, which a client that resends it gets back on every turn.

Nearly all its messages are as they were written, and differ in a few columns. Fetching only those and
copying the rest from one model is several times as fast as `Row.to_record`, and needs no cache.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields, make_dataclass, replace
from itertools import repeat
from operator import itemgetter
from typing import Any

from mnemeter.model.record import Record, Result
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.store import records
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Clause, Session, all_of
from mnemeter.store.rows import COLUMNS, Row
from mnemeter.text.secrets import masked_kinds

_AS_STORED = ("id", "text", "role", "speaker", "message_id")
_FETCHED = ("seq", "at", "created_at", *_AS_STORED)
_NOT_IN_A_RECORD = ("previous", "session", "digest")
_SET_ON_WRITING = ("updated_at", "anchored_at")
_FIELDS = [field.name for field in fields(Record)]
_Thawed = make_dataclass("_Thawed", _FIELDS, bases=(Result,), slots=True, repr=False, eq=False)
"""A `Record` but for being frozen, which makes each field many times as slow to set."""


def message_records(
    session: Session, bucket: Bucket, view: View, seqs: Sequence[int], usual: Row, now: int
) -> list[Record]:
    """The records at `seqs` that the view sees, in that order. `usual` is a blank message that it sees."""
    first, last = min(seqs), max(seqs)
    dense = last - first < 1.2 * len(seqs)  # then one scan beats a look-up for each
    wanted: Clause = ("seq BETWEEN ? AND ?", [first, last]) if dense else session.among("seq", seqs)
    where, parameters = all_of([("bucket = ?", [bucket.id]), wanted, *_alike(usual)])
    rows = session.rows(f"SELECT {', '.join(_FETCHED)} FROM records WHERE {where}", parameters)
    found = _filled(rows, replace(usual), view, now) if rows else {}
    if others := [seq for seq in seqs if seq not in found]:
        for seq, row in records.by_seq(session, bucket, others).items():
            if view.sees(row.project, row.sensitivity):
                found[seq] = row.to_record(view.bucket, now)
    return [found[seq] for seq in seqs if seq in found]


def _alike(usual: Row) -> list[Clause]:
    """Every column that is not fetched must be known, so a new column needs no change here."""
    clauses: list[Clause] = [(f"{name} = created_at", []) for name in _SET_ON_WRITING]
    for name, value in zip(COLUMNS, usual.to_columns(), strict=True):
        if name not in _FETCHED + _NOT_IN_A_RECORD + _SET_ON_WRITING:
            clauses.append((f"{name} IS NULL", []) if value is None else (f"{name} = ?", [value]))
    return clauses


def _filled(rows: Sequence[Any], usual: Row, view: View, now: int) -> dict[int, Record]:
    seqs, said, written, *stored = (list(map(itemgetter(place), rows)) for place in range(len(_FETCHED)))
    times = {moment: from_micros(moment) for moment in {*said, *written}}
    saliences = {}
    for moment in set(written):
        usual.anchored_at = moment
        saliences[moment] = usual.salience_at(now)
    own: dict[str, Iterable[Any]] = dict(zip(_AS_STORED, stored, strict=True))
    own |= {"at": map(times.get, said), "salience": map(saliences.get, written)}
    own["created_at"] = own["updated_at"] = own["reinforced_at"] = [times[moment] for moment in written]
    if masked_kinds("\n".join(own["text"])):
        own["masked"] = map(masked_kinds, own["text"])

    model = usual.to_record(view.bucket, now)
    columns = []
    for name in _FIELDS:
        value = getattr(model, name)
        columns.append(own.get(name, map(dict, repeat(value)) if isinstance(value, dict) else repeat(value)))
    made = list(map(_Thawed, *columns))
    for record in made:
        record.__class__ = Record
    return dict(zip(seqs, made, strict=True))
