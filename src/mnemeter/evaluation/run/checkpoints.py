"""Finished haystacks, kept on disk until the run ends so that an interrupted one can resume."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from mnemeter.evaluation.datasets.dataset import Haystack
from mnemeter.evaluation.run.outcome import Retrieval
from mnemeter.evaluation.run.trial import with_source_ids
from mnemeter.evaluation.systems.fingerprint import digest, fingerprint, package_files
from mnemeter.evaluation.systems.protocol import SystemSpec


@dataclass(frozen=True, slots=True)
class Outcome:
    """One system's replies on one haystack: to the scored questions, then to any unanswerable ones."""

    retrievals: tuple[Retrieval, ...]
    ingest_seconds: float
    rewrites: bool


class Checkpoints:
    """A file for each system, run and haystack, named by a hash of all that decides its content.

    The files hold ids and numbers, and no text. Failing to keep one never stops a run.
    """

    def __init__(
        self, folder: Path, *, fresh: bool = False, on_resume: Callable[[str], None] = lambda name: None
    ) -> None:
        self._folder = folder
        self._fresh = fresh
        self._on_resume = on_resume
        self._resumed: set[str] = set()

    def load_or_run(
        self, spec: SystemSpec, haystack: Haystack, settings: object, run: Callable[[], Outcome]
    ) -> Outcome:
        if spec.source is None:
            return run()
        path = self._folder / f"{digest(spec.name)}-{replies_key(spec, haystack, settings)}.json"
        if not self._fresh and (saved := _load(path, haystack)):
            if spec.name not in self._resumed:
                self._resumed.add(spec.name)
                self._on_resume(spec.name)
            return saved
        outcome = run()
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_text(_dump(outcome), "ascii")
        return outcome

    def discard(self, spec: SystemSpec) -> None:
        with suppress(OSError):
            for path in self._folder.glob(f"{digest(spec.name)}-*.json"):
                path.unlink()
            self._folder.rmdir()  # fails while another system has files there


@cache
def _harness() -> str:
    return fingerprint(package_files(Path(__file__).parents[2]))


def replies_key(spec: SystemSpec, haystack: Haystack, settings: object) -> str:
    """A hash of all that decides a system's replies on a haystack."""
    # The same file can be read in another time zone, so its hash alone is not enough.
    asked = [(q.id, q.query, q.k, sorted(q.relevant)) for q in haystack.questions + haystack.unanswerable]
    system = (spec.source, sorted(spec.config.items()), spec.uncut)
    return digest((_harness(), system, settings, haystack.id, haystack.items, asked))


def _dump(outcome: Outcome) -> str:
    names = [field.name for field in fields(Retrieval) if field.name != "question"]
    rows = [{name: getattr(retrieval, name) for name in names} for retrieval in outcome.retrievals]
    return json.dumps([rows, outcome.ingest_seconds, outcome.rewrites])


def _load(path: Path, haystack: Haystack) -> Outcome | None:
    try:
        rows, ingest_seconds, rewrites = json.loads(path.read_bytes())
        questions = (with_source_ids(q, haystack) for q in haystack.questions + haystack.unanswerable)
        pairs = zip(rows, questions, strict=False)  # only the first run asks the unanswerable ones
        retrievals = tuple(Retrieval(question=question, **_restore(row)) for row, question in pairs)
    except (OSError, ValueError, TypeError, KeyError):  # absent, or cut short by the interruption
        return None
    return Outcome(retrievals, ingest_seconds, rewrites)


def _restore(row: dict[str, Any]) -> dict[str, Any]:
    budgets = {int(budget): recall for budget, recall in row["budget_recall"].items()}
    return row | {"ranking": tuple(row["ranking"]), "tokens": tuple(row["tokens"]), "budget_recall": budgets}
