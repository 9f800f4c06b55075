"""Adding a thread's messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mnemeter.engine import Engine
from mnemeter.lifecycle.alignment import align, live_branch
from mnemeter.lifecycle.indexing import encode_rows, store_rows
from mnemeter.lifecycle.masking import masked_all
from mnemeter.model import checks
from mnemeter.model.messages import Message, parse_messages
from mnemeter.model.record import Record
from mnemeter.model.scope import View, level
from mnemeter.model.times import HOUR
from mnemeter.store import jobs, records, threads
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.database import Session
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import Settings, read_settings
from mnemeter.store.threads import Mark, ThreadKey

_LOOK_BACK = 1000
_SESSION_GAP = 4 * HOUR
_SESSION_MESSAGES = 64


@dataclass(frozen=True, slots=True)
class _Plan:
    seqs: list[int]
    """Where each message is stored, or will be."""
    new: list[int]
    """Which of the call's messages must be written."""
    recent: list[Mark]
    lead: int
    """How many of the call's messages come before the start of the stored thread."""


def add_messages(
    engine: Engine, view: View, messages: object, *, thread: object, sensitivity: object
) -> list[Record]:
    name, secrecy = checks.label(thread, "thread"), level(sensitivity)
    view.require_writable(secrecy)
    parsed = parse_messages(messages)
    parsed = masked_all(engine, parsed)  # before the digests, so that a replay still aligns
    if not parsed:
        return []
    rows = [_row(message, view, name, secrecy, engine.now()) for message in parsed]
    encoder = engine.encoder()
    with engine.database.read() as session:
        settings = read_settings(session)
        key = threads.thread_key(settings, name, view.project)
        marks = [_mark(settings, key, message) for message in parsed]
        plan = _plan(session, find_bucket(session, view.bucket), key, marks)
    encoded: dict[int, list[Passage]] = {}
    while True:
        missing = [place for place in plan.new if place not in encoded]
        encoded.update(zip(missing, encode_rows(encoder, [rows[place] for place in missing]), strict=True))
        with engine.database.write() as session:
            bucket = lock_bucket(session, view.bucket)
            plan = _plan(session, bucket, key, marks)
            if any(place not in encoded for place in plan.new):
                continue  # another writer changed the thread; encode the rest outside the lock
            new = [rows[place] for place in plan.new]
            _chain(session, bucket, new, plan.recent)
            store_rows(session, bucket, encoder, new, [encoded[place] for place in plan.new], engine.now())
            _append_marks(session, bucket, key, marks, plan)
            if engine.extractor is not None:
                spoken = (row.seq for row in new if row.role in ("user", "assistant"))
                jobs.queue(session, bucket, spoken, confined=view.project_only)
            stored = {row.seq: row for row in new}
            stored |= records.by_seq(session, bucket, [seq for seq in plan.seqs if seq not in stored])
        kept = (stored[seq] for seq in plan.seqs if seq in stored)
        return [
            row.to_record(view.bucket, engine.now())
            for row in kept
            if view.sees(row.project, row.sensitivity)
        ]


def _row(message: Message, view: View, thread: str, sensitivity: int, now: int) -> Row:
    return Row(
        text=message.text,
        type="episodic",
        project=view.project,
        at=now if message.at is None else message.at,
        sensitivity=sensitivity,
        thread=thread,
        role=message.role,
        speaker=message.speaker,
        message_id=message.id,
        tags=message.tags,
        metadata=message.metadata,
    )


def _mark(settings: Settings, key: ThreadKey, message: Message) -> Mark:
    return Mark(
        seq=-1,
        content=settings.digest(message.role, message.speaker, message.text),
        identity=None if message.id is None else settings.digest(*key, message.id),
        at=None if message.at is None else settings.digest(message.at),
    )


def _plan(session: Session, bucket: Bucket | None, key: ThreadKey, marks: Sequence[Mark]) -> _Plan:
    identities = [mark.identity for mark in marks if mark.identity is not None]
    known: dict[int, int] = {}
    recent: list[Mark] = []
    if bucket is not None:
        known = threads.by_identity(session, bucket, identities)
        reach = _SESSION_MESSAGES if len(identities) == len(marks) else len(marks) + _LOOK_BACK
        recent = threads.latest(session, bucket, key, reach)
    lead, repeated = (0, []) if len(identities) == len(marks) else align(recent, marks)
    aligned = dict(enumerate(repeated, lead))
    seqs, new = [], list[int]()
    for place, mark in enumerate(marks):
        if mark.identity is not None and mark.identity in known:
            seq = known[mark.identity]
        elif place in aligned:
            seq = aligned[place]
        else:
            seq = (bucket.size if bucket else 0) + len(new)
            new.append(place)
        if mark.identity is not None:
            known[mark.identity] = seq
        seqs.append(seq)
    # A message that the thread knows by id cannot also come before its start.
    return _Plan(seqs, new, recent, lead if new[:lead] == list(range(lead)) else 0)


def _append_marks(
    session: Session, bucket: Bucket, key: ThreadKey, marks: Sequence[Mark], plan: _Plan
) -> None:
    end = live_branch(plan.recent)[-1].seq if plan.recent and not plan.lead else None
    parents = [end, *plan.seqs]
    placed = (marks[place]._replace(seq=plan.seqs[place], parent=parents[place]) for place in plan.new)
    threads.append(session, bucket, key, placed)
    if plan.lead:
        threads.set_parent(session, bucket, key, plan.seqs[plan.lead], plan.seqs[plan.lead - 1])


def _chain(session: Session, bucket: Bucket, rows: Sequence[Row], recent: Sequence[Mark]) -> None:
    """Link each new message to the one before, and group them into sessions for ranking."""
    last = records.by_seq(session, bucket, [recent[-1].seq]).get(recent[-1].seq) if recent else None
    length = sum(mark.seq >= (last.session or 0) for mark in recent) if last else 0
    for seq, row in enumerate(rows, bucket.size):
        row.seq = seq
        row.previous = last.seq if last else None
        if last and abs(row.at - last.at) <= _SESSION_GAP and length < _SESSION_MESSAGES:
            row.session, length = last.session, length + 1
        else:
            row.session, length = seq, 1
        last = row
