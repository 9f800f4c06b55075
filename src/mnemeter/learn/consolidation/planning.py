"""Working out, without writing, what some episodes change.

Each lesson has a ledger entry under a salted digest: the record that it became, and the outcome
counted for each episode. That is why nothing counts twice, and why a record that was retracted or
erased is not learned again.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from mnemeter.learn.consolidation.lessons import Lesson, lessons_of
from mnemeter.store import properties, records, trail
from mnemeter.store.buckets import Bucket
from mnemeter.store.database import Session
from mnemeter.store.rows import Row
from mnemeter.store.settings import read_settings

UNLEARNED = -1


@dataclass(slots=True)
class Step:
    """What happens to one lesson."""

    name: str
    project: str
    lesson: Lesson
    episodes: list[Row] = field(default_factory=list)
    """Those to count, or to count differently."""
    ledger: dict[str, str] = field(default_factory=dict)
    """The outcome of each source by its `seq`, once this step is taken; "" if unknown."""
    uncounted: list[str] = field(default_factory=list)
    """Outcomes counted earlier that have since been corrected or withdrawn."""
    target: Row | None = None

    @property
    def sources(self) -> list[Row]:
        return [episode for episode in self.episodes if episode.retired_at is None]

    @property
    def outcomes(self) -> list[str]:
        return [episode.payload.get("outcome", "") for episode in self.sources]

    @property
    def creates(self) -> bool:
        enough = self.outcomes.count("success") >= self.lesson.successes_needed
        return self.target is None and bool(self.sources) and enough

    @property
    def reinforcements(self) -> int:
        founding = 0 if self.target else max(1, self.lesson.successes_needed)
        return max(0, self.outcomes.count("success") - founding)


def plan(session: Session, bucket: Bucket, episodes: Iterable[Row], max_level: int) -> list[Step]:
    settings = read_settings(session)
    steps: dict[str, Step] = {}
    for episode in episodes:
        for lesson in lessons_of(episode):
            name = f"lesson:{settings.digest(episode.project, lesson.type, lesson.identity)}"
            step = steps.setdefault(name, Step(name, episode.project, lesson))
            if not step.episodes or step.episodes[-1] is not episode:
                step.episodes.append(episode)
    return [step for step in steps.values() if _prepare(session, bucket, step, max_level)]


def _prepare(session: Session, bucket: Bucket, step: Step, max_level: int) -> bool:
    """Fill the step in from its ledger, and say whether it is to be taken."""
    seq, ledger = properties.read(session, bucket, step.name, step.project) or (UNLEARNED, {})
    step.episodes = [row for row in step.episodes if ledger.get(str(row.seq)) != _standing(row)]
    if not step.episodes:
        return False
    if seq != UNLEARNED:
        versions = records.by_seq(session, bucket, sorted(trail.with_revisions(session, bucket, [seq])))
        current = (
            row for row in versions.values() if row.retired_at is None and row.type == step.lesson.type
        )
        step.target = next(current, None)
        # It may be learned afresh only once it and all that taught it are gone.
        if step.target is None and (versions or _episodes(session, bucket, ledger)):
            return False
    if step.target is None:
        waiting = _episodes(session, bucket, ledger) | {row.seq: row for row in step.episodes}
        step.episodes, ledger = [waiting[place] for place in sorted(waiting)], {}
        first = next((row for row in step.sources if row.payload.get("outcome") == "success"), None)
        if first and step.lesson.type == "competence":  # the recipe follows an order that worked
            step.lesson = next(lesson for lesson in lessons_of(first) if lesson.type == "competence")
    step.uncounted = [ledger.pop(str(row.seq)) for row in step.episodes if str(row.seq) in ledger]
    step.ledger = ledger | {str(row.seq): row.payload.get("outcome", "") for row in step.sources}
    touched = [*step.episodes, *([step.target] if step.target else [])]
    return all(row.sensitivity <= max_level for row in touched)  # or else it waits for a wider view


def _standing(episode: Row) -> str | None:
    return episode.payload.get("outcome", "") if episode.retired_at is None else None


def _episodes(session: Session, bucket: Bucket, ledger: dict[str, str]) -> dict[int, Row]:
    return records.by_seq(session, bucket, [int(seq) for seq in ledger])
