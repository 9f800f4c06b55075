"""Working through the queue. The model is called with no lock held."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from mnemeter.engine import Engine, Extractor
from mnemeter.extraction.applying import Plan, apply_plan, plan_reply
from mnemeter.extraction.batches import Batch, claim_batch, relock, still_claimed, usable_turns
from mnemeter.extraction.exchange import FACT_CHARACTERS, MalformedReply, Reply, parse_reply, request
from mnemeter.learn.consolidation.consolidating import covered_buckets
from mnemeter.llm.chat import ModelError
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.filters import Filters
from mnemeter.model.results import Extraction, Job
from mnemeter.model.scope import View
from mnemeter.recall.index.cache import IndexCache
from mnemeter.recall.search import recall
from mnemeter.store import jobs, records
from mnemeter.store.buckets import Bucket, find_bucket
from mnemeter.store.clauses import equal
from mnemeter.store.database import Clause
from mnemeter.store.rows import Row
from mnemeter.write.remembering import Writer

_RELATED_FACTS = 30


def extract(engine: Engine, indexes: IndexCache, view: View, *, retry: object) -> Extraction:
    again = checks.flag(retry, "retry")
    view.require_writable()
    if engine.extractor is None:
        raise InvalidInput(
            "There is no extractor; open the store with extractor=, or set MNEMETER_EXTRACTOR=openai:MODEL."
        )
    with engine.database.read() as session:
        waiting = jobs.buckets_in(session, [jobs.PENDING, jobs.RUNNING, *([jobs.FAILED] if again else [])])
    run, reach = _Run(engine, indexes, engine.extractor), records.owned_by(view, every_project=view.unscoped)
    for bucket in covered_buckets(engine, view) if waiting else ():
        if bucket.id not in waiting:
            continue
        if again:
            _requeue_failed(engine, bucket, reach)
        while batch := claim_batch(engine, bucket, reach, confined=view.project_only):
            run.work(batch)
    return Extraction(**run.counts, scope_rejections=dict(run.rejections), errors=tuple(run.errors))


def list_jobs(engine: Engine, view: View, *, status: object, limit: object) -> list[Job]:
    wanted, now = checks.count(limit, "limit"), engine.now()
    clauses = [records.owned_by(view, every_project=view.all_projects)]
    if status is not None:
        state = checks.choice(status, "status", jobs.STATES)
        by_lease = {jobs.PENDING: jobs.due(now), jobs.RUNNING: jobs.leased(now)}
        clauses.append(by_lease.get(state, equal(state=state)))
    with engine.database.read() as session:
        bucket = find_bucket(session, view.bucket)
        found = jobs.select(session, bucket, *clauses, limit=wanted, latest=True) if bucket else []
    return [
        Job(
            turn=job.id,
            thread=job.thread,
            project=job.project or None,
            status=jobs.PENDING if job.state == jobs.RUNNING and job.lease <= now else job.state,
            attempts=job.attempts,
            error=job.error,
        )
        for job in found
    ]


def _requeue_failed(engine: Engine, bucket: Bucket, reach: Clause) -> None:
    with engine.database.write() as session:
        if relock(session, bucket):
            failed = jobs.select(session, bucket, equal(state=jobs.FAILED), reach)
            jobs.settle(session, bucket, failed, jobs.PENDING)


class _CallFailed(Exception):
    """Names only the kind of its cause, whose message may quote the turns."""


@dataclass(slots=True)
class _Run:
    engine: Engine
    indexes: IndexCache
    extractor: Extractor
    counts: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    errors: dict[str, None] = field(default_factory=dict)

    def work(self, batch: Batch) -> None:
        try:
            facts, reply = self._ask(batch)
            self._commit(batch, facts, plan_reply(reply, batch.view, self.engine))
        except (MalformedReply, _CallFailed) as error:
            self.counts["failed"] += self._settle(batch, jobs.FAILED, str(error))
            self.errors[str(error.__cause__ if isinstance(error.__cause__, ModelError) else error)] = None
        except BaseException:  # an interrupt, or the store's own trouble: the next run need not wait
            self._settle(batch, jobs.PENDING)
            raise

    def _ask(self, batch: Batch) -> tuple[list[Row], Reply]:
        if not (said := [turn.text for turn in batch.turns if turn.role == "user"]):
            return [], Reply()
        facts = self._related(batch, said)
        try:
            text = self.extractor(request(batch.turns, facts))
        except Exception as error:
            raise _CallFailed(
                f"The extractor raised {type(error).__name__}. Check it, then retry."
            ) from error
        return facts, parse_reply(text, batch.turns, facts)

    def _related(self, batch: Batch, said: list[str]) -> list[Row]:
        """Each turn's nearest facts, so that a long turn does not crowd out a short one's."""
        filters, k = Filters.parse(types=["semantic"]), max(5, _RELATED_FACTS // len(said))
        queries = (text.strip()[: limits.QUERY_BYTES // 4] for text in said)
        ids = [
            hit.id
            for query in queries
            for hit in recall(
                self.engine, self.indexes, batch.view, query, filters, k=k, min_score=None, logged=False
            )
            if len(hit.record.text) <= FACT_CHARACTERS
        ]
        with self.engine.database.read() as session:
            return records.select(session, batch.bucket, session.among("id", ids), records.CURRENT)

    def _commit(self, batch: Batch, shown: list[Row], plan: Plan) -> None:
        """A reply may repeat anything the model saw, so if any of that has gone, it is asked again."""
        with self.engine.database.write() as session:
            if (bucket := relock(session, batch.bucket)) is None:
                return
            seqs = session.among("seq", [fact.seq for fact in shown])
            facts = records.select(session, bucket, seqs, records.CURRENT)
            intact = len(facts) == len(shown) and len(usable_turns(session, batch)) == len(batch.turns)
            if not (intact and still_claimed(session, batch)):
                jobs.settle(session, bucket, batch.jobs, jobs.PENDING)
                return
            counts = apply_plan(
                Writer(session, bucket, batch.view, plan.encoder, self.engine.now()), plan, facts
            )
            counts["turns"] = jobs.settle(session, bucket, batch.jobs, jobs.DONE)
        self.counts += counts
        self.rejections += plan.rejections

    def _settle(self, batch: Batch, state: str, error: str | None = None) -> int:
        with self.engine.database.write() as session:
            bucket = relock(session, batch.bucket)
            return jobs.settle(session, bucket, batch.jobs, state, error) if bucket else 0
