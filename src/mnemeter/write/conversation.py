"""Adding a thread's messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import groupby
from typing import cast

from mnemeter.engine import Engine
from mnemeter.model import checks
from mnemeter.model.messages import Message, parse_messages
from mnemeter.model.record import Record
from mnemeter.model.scope import View, level
from mnemeter.model.times import HOUR
from mnemeter.store import jobs, records, threads
from mnemeter.store.buckets import Bucket, find_bucket, lock_bucket
from mnemeter.store.database import Session
from mnemeter.store.message_records import message_records
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import Settings, read_settings
from mnemeter.store.threads import Mark, ThreadKey, live_branch
from mnemeter.write.alignment import align
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.masking import masked, masked_all

_LOOK_BACK = 1000
_SESSION_GAP = 4 * HOUR
_SESSION_MESSAGES = 64
_BLOCK = 256
_MOST_BLOCKS = 256
_marked: dict[tuple[ThreadKey, bytes], list[Mark]] = {}
"""The marks of blocks of messages that were sent lately. Salted digests only, so at most 14 MB."""


@dataclass(frozen=True, slots=True)
class _Plan:
    messages: list[Message]
    marks: list[Mark]
    seqs: list[int]
    """Where each message is stored, or will be."""
    new: list[int]
    """Which of the messages must be written."""
    recent: list[Mark]
    branch: list[Mark]


def add_messages(
    engine: Engine, view: View, messages: object, *, thread: object, sensitivity: object
) -> list[Record]:
    name, secrecy = checks.label(thread, "thread"), level(sensitivity)
    view.require_writable(secrecy)
    parsed = parse_messages(messages)
    if not parsed:
        return []
    encoder, now = engine.encoder(), engine.now()
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        call = _Call(engine, view, read_settings(session), name, parsed)
        plan = call.plan(session, bucket)
    encoded: dict[int, list[Passage]] = {}  # by the identity of the `Message`, which `call` keeps alive
    while True:
        planned_at = bucket and (bucket.id, bucket.changes)
        fresh = [plan.messages[place] for place in plan.new]
        drafts = masked_all(engine, [_row(message, view, name, secrecy, now) for message in fresh])
        rows = dict(zip(map(id, fresh), drafts, strict=True))
        missing = {one: row for one, row in rows.items() if one not in encoded}
        encoded.update(zip(missing, encode_rows(encoder, list(missing.values())), strict=True))
        with engine.database.write() as session:
            bucket = lock_bucket(session, view.bucket)
            if planned_at != (bucket.id, bucket.changes - 1):
                plan = call.plan(session, bucket)
            wanted = [id(plan.messages[place]) for place in plan.new]
            if any(one not in rows for one in wanted):
                continue  # another writer changed the thread; encode the rest outside the lock
            new = [rows[one] for one in wanted]
            _chain(session, bucket, new, plan.recent)
            store_rows(session, bucket, encoder, new, [encoded[one] for one in wanted], engine.now())
            _append_marks(session, bucket, call.key, plan, secrecy)
            if engine.extractor is not None:
                spoken = (row.seq for row in new if row.role in ("user", "assistant"))
                jobs.queue(session, bucket, spoken, confined=view.project_only)
            usual = _row(Message("user", ""), view, name, secrecy, now)
            return message_records(session, bucket, view, plan.seqs, usual, engine.now())


class _Call:
    """A call's messages, and how they fit the thread as the view may see it."""

    def __init__(
        self, engine: Engine, view: View, settings: Settings, thread: str, messages: list[Message]
    ) -> None:
        self._engine, self._level, self._settings = engine, view.max_level, settings
        self.key = threads.thread_key(settings, thread, view.project)
        self._messages = messages
        self._marks: list[Mark] = []
        for start in range(0, len(messages), _BLOCK):
            self._marks += self._block_marks(messages[start : start + _BLOCK])

    def plan(self, session: Session, bucket: Bucket | None) -> _Plan:
        named = all(mark.identity is not None for mark in self._marks)
        reach = _SESSION_MESSAGES if named else 2 * len(self._marks) + _LOOK_BACK
        recent = threads.latest(session, bucket, self.key, reach, self._level) if bucket else []
        held = {mark.content for mark in recent}
        marks = self._as_stored(self._messages, self._marks, held)
        plan = self._fit(session, bucket, self._messages, marks, recent)
        places = [place for place, message in enumerate(self._messages) if message.former]
        if bucket is None or not (places or _has_insertions(plan)):
            return plan
        formers = [_former(self._messages, place) for place in places]
        former_marks = self._as_stored(formers, [self._mark(former) for former in formers], held)
        # A pinned first message or a standing summary may be older than the look-back.
        sought = {mark.content for mark in (*former_marks, *(marks[place] for place in plan.new))} - held
        older = threads.with_content(session, bucket, self.key, list(sought), self._level)
        held |= {mark.content for mark in older}
        recent = sorted([*older, *recent])
        joined = {
            place: (former, mark)
            for place, former, mark in zip(places, formers, former_marks, strict=True)
            if mark.content in held
        }
        while older or joined:
            plan = self._fit(session, bucket, *_with_formers(self._messages, marks, joined), recent)
            new = {id(plan.messages[place]) for place in plan.new}
            found = {place: pair for place, pair in joined.items() if id(pair[0]) not in new}
            if len(found) == len(joined):
                return plan
            joined, older = found, recent  # a new message is always stored as it is read today
        return plan

    def _block_marks(self, block: list[Message]) -> list[Mark]:
        """A long transcript opens as it did last turn, and one digest of a block is quicker than many."""
        if len(block) < _BLOCK:
            return list(map(self._mark, block))
        # No part can hold a NUL, so different blocks never read alike.
        parts = [f"{m.role}\0{m.speaker or ''}\0{m.id or ''}\0{m.at}\0{m.text}" for m in block]
        key = self.key, blake2b("\0".join(parts).encode(), key=self._settings.salt, digest_size=16).digest()
        if (marks := _marked.get(key)) is None:
            if len(_marked) >= _MOST_BLOCKS:
                _marked.clear()
            marks = _marked[key] = list(map(self._mark, block))
        return marks

    def _mark(self, message: Message) -> Mark:
        digest = self._settings.digest
        return Mark(
            -1,
            digest(message.role, message.speaker, message.text),
            None if message.id is None else digest(*self.key, message.id),
            None if message.at is None else digest(message.at),
        )

    def _as_stored(self, messages: Sequence[Message], marks: Sequence[Mark], held: set[int]) -> list[Mark]:
        """Marks are of masked text. Masking is slow, and text that the thread holds as it is needs none."""
        places = [place for place, mark in enumerate(marks) if mark.content not in held]
        texts = masked(self._engine, [messages[place].text for place in places], warn=False)
        safe = list(marks)
        for place, text in zip(places, texts, strict=True):
            if text != messages[place].text:
                safe[place] = self._mark(replace(messages[place], text=text))
        return safe

    def _fit(
        self,
        session: Session,
        bucket: Bucket | None,
        messages: list[Message],
        marks: list[Mark],
        recent: list[Mark],
    ) -> _Plan:
        identities = [mark.identity for mark in marks if mark.identity is not None]
        known = (
            threads.by_identity(session, bucket, self.key, identities, self._level)
            if bucket and identities
            else {}
        )
        branch = live_branch(recent) if recent else []
        aligned = {} if len(identities) == len(marks) else align(recent, branch, marks, messages)
        seqs, new = [], list[int]()
        for place, mark in enumerate(marks):
            seq = (
                aligned.get(place) if mark.identity is None else known.get(mark.identity, aligned.get(place))
            )
            if seq is None:
                seq = (bucket.size if bucket else 0) + len(new)
                new.append(place)
            if mark.identity is not None:
                known[mark.identity] = seq
            seqs.append(seq)
        return _Plan(messages, marks, seqs, new, recent, branch)


def _has_insertions(plan: _Plan) -> bool:
    return bool(plan.new) and plan.new[0] < len(plan.seqs) - len(plan.new)


def _former(messages: Sequence[Message], place: int) -> Message:
    """The one message that format 3 stored for the pieces that start at `place`."""
    former = messages[place].former
    assert former is not None
    pieces = messages[place : place + former.pieces]
    main = next((piece for piece in pieces if piece.role != "tool"), pieces[0])
    return replace(main, role=former.role, text=former.text, former=former)


def _with_formers(
    messages: list[Message], marks: list[Mark], joined: dict[int, tuple[Message, Mark]]
) -> tuple[list[Message], list[Mark]]:
    pairs, place = [], 0
    while place < len(messages):
        pairs.append(joined.get(place, (messages[place], marks[place])))
        former = messages[place].former
        place += former.pieces if former and place in joined else 1
    return [message for message, _ in pairs], [mark for _, mark in pairs]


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
        tags=list(message.tags),
        metadata=message.metadata or {},
    )


def _append_marks(session: Session, bucket: Bucket, key: ThreadKey, plan: _Plan, secrecy: int) -> None:
    if not plan.new:
        return
    end = plan.branch[-1].seq if plan.branch else None
    first, new = plan.seqs[plan.new[0]], set(plan.new)
    before = [end if min(plan.seqs) >= first else None, *plan.seqs]
    parents = {mark.seq: mark.parent for mark in plan.recent}
    parents |= {plan.seqs[place]: before[place] for place in plan.new}
    moved: dict[int, int] = {}
    # New messages that replace as many old ones, or none, take their place in the branch.
    for _, run in groupby(enumerate(plan.new), lambda pair: pair[1] - pair[0]):
        places = [place for _, place in run]
        after = places[-1] + 1
        ancestor = plan.seqs[after] if after < len(plan.seqs) and plan.seqs[after] < first else None
        for _ in range(len(places) + 1):
            if ancestor is None or ancestor not in parents:
                break
            ancestor = parents[ancestor]
            if ancestor == before[places[0]]:
                parents[plan.seqs[after]] = moved[plan.seqs[after]] = plan.seqs[places[-1]]
                break
    if end is not None and len(plan.seqs) - 1 not in new and plan.seqs[-1] < first:
        # The conversation has not moved on, so no later message beside it may pass for its end.
        beside = {seq: parent for seq, parent in parents.items() if seq > end and parent != seq}
        walked, step = dict(parents), cast(int | None, end)
        while step is not None and step in walked:
            beside.pop(step, None)
            step = walked.pop(step)
        moved |= {seq: seq for seq in beside}
    placed = (plan.marks[p]._replace(seq=plan.seqs[p], parent=parents[plan.seqs[p]]) for p in plan.new)
    threads.append(session, bucket, key, placed, secrecy)
    threads.set_parents(session, bucket, key, moved)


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
