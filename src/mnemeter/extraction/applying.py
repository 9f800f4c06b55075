"""From a reply to audited revisions: planned and encoded with no lock, then written in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mnemeter.embedding import Encoder
from mnemeter.engine import Engine
from mnemeter.extraction.exchange import MalformedReply, Proposal, Removal, Reply
from mnemeter.extraction.scope_gate import judge_fact, judge_removal
from mnemeter.model.errors import InvalidInput
from mnemeter.model.scope import SENSITIVITIES, View
from mnemeter.model.times import from_micros
from mnemeter.store import records, trail
from mnemeter.store.passages import Passage
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.write.drafts import draft_row
from mnemeter.write.indexing import encode_rows, store_rows
from mnemeter.write.masking import masked_all
from mnemeter.write.remembering import Writer
from mnemeter.write.revision import Change, retract_row, supersede_row

ACTOR = "extractor"
_CATEGORIES = ("preference", "knowledge", "context", "behavior", "goal", "correction")


@dataclass(frozen=True, slots=True)
class Addition:
    row: Row
    passages: Sequence[Passage]
    source: Row
    replaces: Row | None


@dataclass(slots=True)
class Plan:
    encoder: Encoder
    additions: list[Addition] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    rejections: Counter[str] = field(default_factory=Counter)


def plan_reply(reply: Reply, view: View, engine: Engine) -> Plan:
    plan = Plan(encoder := engine.encoder())
    for fact in reply.facts:
        rejection, project = judge_fact(fact, confined=view.project_only)
        if rejection:
            plan.rejections[rejection] += 1
        if project is not None:
            # What holds in one project does not unseat what holds everywhere.
            old = fact.replaces if fact.replaces and project in ("", fact.replaces.project) else None
            (row,) = masked_all(engine, [_draft(view, fact, project, old)])
            plan.additions.append(Addition(row, encode_rows(encoder, [row])[0], fact.source, old))
    for removal in reply.removals:
        if rejection := judge_removal(removal, confined=view.project_only):
            plan.rejections[rejection] += 1
        else:
            plan.removals.append(removal)
    return plan


def _draft(view: View, fact: Proposal, project: str, old: Row | None) -> Row:
    turn = fact.source
    base = old if old and old.project == project else None
    tags = [tag for tag in (base.tags if base else ()) if tag not in _CATEGORIES]
    try:
        row = draft_row(
            view,
            turn.at,
            fact.text,
            base=base,
            tags=[*tags, fact.category] if fact.category in _CATEGORIES else tags,
            confidence=fact.confidence,
            sensitivity=SENSITIVITIES[turn.sensitivity],
            provenance=[{"kind": "event", "ref": turn.id, "timestamp": from_micros(turn.at)}],
        )
    except InvalidInput:
        raise MalformedReply("has a fact that cannot be stored") from None
    row.project = project
    return row


def apply_plan(writer: Writer, plan: Plan, known: Sequence[Row]) -> Counter[str]:
    """`known` are the facts that the model saw, as they stand under the lock."""
    current = {fact.seq: fact for fact in known}
    counts: Counter[str] = Counter()
    affirmed = set()
    for addition in plan.additions:
        outcome, row = _add(writer, addition, current)
        counts[outcome] += 1
        affirmed.add(row.seq)
    for removal in plan.removals:
        if removal.fact.seq in affirmed or (fact := current.pop(removal.fact.seq, None)) is None:
            counts["unchanged"] += 1
        else:
            retract_row(writer.session, writer.bucket, fact, _change(writer, "withdrawn in", removal.source))
            counts["removed"] += 1
    return counts


def _add(writer: Writer, addition: Addition, current: dict[int, Row]) -> tuple[str, Row]:
    session, bucket, row, turn = writer.session, writer.bucket, addition.row, addition.source
    old = current.get(addition.replaces.seq) if addition.replaces else None
    if old is None:
        row.key = None  # an earlier proposal took over the fact, and its key
    change = _change(writer, "extracted from", turn)
    twin = next((fact for fact in current.values() if _says(fact, row)), None) or writer.repeat_of(row)
    if twin is None:
        row.digest = read_settings(session).digest(row.text, row.project, row.type, row.key, row.sensitivity)
        store_rows(session, bucket, writer.encoder, [row], [addition.passages], writer.now)
        change.log(session, bucket, row, "create")
        current[row.seq] = row
    kept = twin or row
    # A fact may not point at a turn more secret than itself, nor a confined turn change a wider fact.
    if (kept.project, kept.sensitivity) == (row.project, row.sensitivity):
        if twin:
            writer.absorb(twin, row)
        trail.link(session, bucket, trail.EdgeRow(kept.seq, trail.EVIDENCE, turn.seq, 1.0, writer.now))
    if old is None or old.seq == kept.seq:
        return "unchanged" if twin else "added", kept
    supersede_row(session, bucket, current.pop(old.seq), kept, change)
    if old.key and twin and not twin.key and twin.project == old.project:
        records.update(session, bucket, twin, writer.now, key=old.key)
    return "replaced", kept


def _says(fact: Row, row: Row) -> bool:
    return fact.project in ("", row.project) and fact.text.casefold().split() == row.text.casefold().split()


def _change(writer: Writer, verb: str, turn: Row) -> Change:
    """The model's own reason could quote the turn, and would outlive its erasure."""
    return Change(writer.now, reason=f"{verb} turn {turn.id}", actor=ACTOR)
