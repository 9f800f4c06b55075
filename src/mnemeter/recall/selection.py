"""Choosing the skill or plan for a task."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mnemeter.embedding import Encoder
from mnemeter.engine import Engine, require_same_embedder
from mnemeter.model import checks, limits
from mnemeter.model.filters import Filters
from mnemeter.model.record import Record
from mnemeter.model.scope import View
from mnemeter.model.times import DAY
from mnemeter.model.track_record import PROCEDURES, Selection, TrackRecord
from mnemeter.recall.ranking.question import Question, read_question
from mnemeter.store import passages, records, trail
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.database import Clause, Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings
from mnemeter.store.shadowing import shadowed

_LEAST_APPLICABILITY = 0.15
_RECENCY_HALF_LIFE = 30 * DAY
_SOURCES = 50
# Embedders differ in how alike they find unrelated texts, so closeness counts from these up.
_UNRELATED = ("This is one of the things that a person can do.", "Skill: first step, then second step")


@dataclass(frozen=True, slots=True)
class _Task:
    question: Question
    baseline: float | None
    """The cosine of unrelated text; None if the vectors know nothing of meaning."""

    def fit(self, terms: bytes, vector: bytes) -> float:
        """The share of the task's keywords in a passage, or its closeness in meaning if that is more."""
        keywords = self.question.keywords
        shared = len(set(np.frombuffer(terms, "<u4").tolist()).intersection(keywords))
        share = shared / (len(keywords) or 1)
        if self.baseline is None:
            return share
        stored = np.frombuffer(vector, np.int8).astype(np.float32)
        cosine = float(stored @ self.question.encoded.vector) / (float(np.linalg.norm(stored)) or 1.0)
        return min(1.0, max(share, (cosine - self.baseline) / (1 - self.baseline)))


def select(
    engine: Engine, view: View, task: object, *, types: object, k: object, threshold: object
) -> Selection:
    text = checks.text(task, "task", limits.QUERY_BYTES)
    names = () if types is None else checks.items(types, "types", limits.TAGS)
    filters = Filters(types=tuple(checks.choice(name, "type", PROCEDURES) for name in names) or PROCEDURES)
    wanted, enough = checks.count(k, "k"), checks.number(threshold, "threshold", 0, 1)
    ranked = sorted(_scored(engine, view, text, filters), key=lambda pair: -pair[0])[:wanted]
    confidence = ranked[0][0] if ranked else 0.0
    return Selection(
        selected=[record for _, record in ranked],
        scores={record.id: score for score, record in ranked},
        confidence=confidence,
        needs_more=not ranked or confidence < enough,
    )


def _scored(engine: Engine, view: View, text: str, filters: Filters) -> list[tuple[float, Record]]:
    encoder, now = engine.encoder(), engine.now()
    task = _read_task(engine, encoder, text)
    scored = []
    with engine.database.read() as session:
        settings = read_settings(session)
        require_same_embedder(settings, encoder, len(task.question.encoded.vector))
        overridden = shadowed(session, view, None, now)
        for name, views in view.by_bucket().items():
            if (bucket := find_bucket(session, name)) is None:
                continue
            visible, losers = records.visible_to(views), set(overridden.get(name, ()))
            for row in records.select(
                session, bucket, visible, *records.matching(session, bucket, filters, now)
            ):
                if row.seq in losers:
                    continue
                seqs = [row.seq, *_successes(session, bucket, row, visible)]
                fit = _applicability(session, bucket, settings.generation, seqs, task)
                if fit >= _LEAST_APPLICABILITY:
                    scored.append((math.sqrt(fit) * _merit(row, now), row.to_record(name, now)))
    return scored


def _read_task(engine: Engine, encoder: Encoder, text: str) -> _Task:
    query = encoder.encode_query(text)
    question = read_question(text, query, engine.clock(), encoder)
    if encoder.kind == "keywords" or encoder.name == "hashing":  # hashed words would match on "the"
        return _Task(question, None)
    baseline = max(float(other.vector @ query.vector) for other in encoder.encode_passages(_UNRELATED))
    return _Task(question, min(0.99, max(0.0, baseline)))


def _successes(session: Session, bucket: Bucket, row: Row, visible: Clause) -> list[int]:
    """The latest episodes that it was learned from and did not fail in. They say what it is good for."""
    edges = trail.edges_at(session, bucket, "source", [row.seq], ["derived_from"])[-_SOURCES:]
    sources = session.among("seq", [edge.target for edge in edges])
    return [
        source.seq
        for source in records.select(session, bucket, sources, visible, records.CURRENT)
        if source.type == "episodic" and source.payload.get("outcome") != "failure"
    ]


def _applicability(
    session: Session, bucket: Bucket, generation: int, seqs: Sequence[int], task: _Task
) -> float:
    stored = (passage for seq in seqs for passage in passages.of_record(session, bucket, generation, seq))
    return max((task.fit(terms, vector) for terms, vector in stored), default=0.0)


def _merit(row: Row, now: int) -> float:
    track = TrackRecord.of(row.type, row.payload)
    # One imagined success and one failure, so that a single lucky run does not beat a long record.
    success = (track.runs - track.failures + 1) / (track.runs + 2)
    used = max(track.last_used or row.at, row.reinforced_at or 0)
    return 0.2 + 0.65 * success + 0.15 * math.exp2(-max(0, now - used) / _RECENCY_HALF_LIFE)
