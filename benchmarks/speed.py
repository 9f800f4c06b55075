"""Measure mnemeter against its speed targets. Times are ratios to the bare encoder within one run."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, cycle
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import timing
from corpus import OTHER_BUCKET_TURNS, USER, Question, Turn, other_user
from running import Figure, Rows, Run, ingest_rate, option_parser, positive, run_rows
from timing import K, Latency, Step, latencies, recalling, seconds

from mnemeter import Memory

_COLD_STARTS = 5
_SNAPSHOTS = 5
_LABELS = 1000


def recall(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    with Memory(run.store(size)) as memory:
        latency = latencies(run.queries, {"recall": recalling(memory.scope(user=USER))})["recall"]
    yield Figure(f"Recall median, {size:,} turns", latency.median, "x encoder", str(latency), at_most=2.5)
    yield Figure(f"Recall p95, {size:,} turns", latency.p95, "x encoder", at_most=8)


def context(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    with Memory(run.store(size)) as memory:
        latency = latencies(run.queries, {"context": memory.scope(user=USER).load_context})["context"]
    yield Figure(
        f"`load_context` median, {size:,} turns", latency.median, "x encoder", str(latency), at_most=4
    )


def tuning(run: Run) -> Iterator[Figure]:
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        copy = shutil.copyfile(run.store(run.options.turns), Path(scratch, "tuned.db"))
        with Memory(copy) as memory:
            view, questions = memory.scope(user=USER), run.corpus.questions(_LABELS)
            # A habit that the ranker can learn, so that there is a tuned ranker to time.
            for number, (text, _) in zip(range(_LABELS), cycle(questions)):
                query = text + "?" * (number // len(questions))
                view.feedback(query, helpful=[min(view.recall(query), key=lambda hit: len(hit.text)).id])
            started = perf_counter()
            result = memory.tune()
            detail = f"{result.queries:,} queries, {'' if result.adopted else 'not '}adopted"
            yield Figure(f"`tune` on {_LABELS:,} labels", perf_counter() - started, "s", detail, at_most=60)
            yield _against_plain(run, "Recall once tuned", view, str, 1.05)
            memory.tune(reset=True)
            memory.set_recall_log(1)
            yield _against_plain(run, "Recall with the log on", view, str, 1.05)


def million(run: Run) -> Iterator[Figure]:
    size = run.options.large
    command = [sys.executable, timing.__file__, str(run.store(size)), USER]
    values, peak = json.loads(subprocess.check_output(command, input=json.dumps(run.queries), text=True))
    latency = Latency(*values)
    yield Figure(f"Recall median, {size:,} turns", latency.median, "x encoder", str(latency), at_most=5)
    yield Figure(f"Peak memory, {size:,} turns", peak / 1e9, "GB", "resident, loading included", at_most=1.2)


def after_write(run: Run) -> Iterator[Figure]:
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        copy = shutil.copyfile(run.store(run.options.turns), Path(scratch, "written.db"))
        with Memory(copy) as memory:
            view, fillers = memory.scope(user=USER), run.corpus.fillers()

            def write(_: str) -> None:
                view.add_messages([next(fillers).message()], thread="live")

            yield _against_plain(run, "Recall straight after a write", view, write)


def buckets(run: Run) -> Iterator[Figure]:
    others = run.options.buckets
    with Memory(run.store(run.options.turns, others)) as memory:
        searches = [recalling(memory.scope(user=other_user(number))) for number in range(others)]
        for search in searches:
            search(run.queries[0])
        turn = cycle(searches)
        name = f"Recall with {others:,} other buckets"
        yield _against_plain(run, name, memory.scope(user=USER), lambda query: next(turn)(query))
    run.methods.append(f"each other bucket holds {OTHER_BUCKET_TURNS} turns and is recalled from in turn")


def _against_plain(run: Run, name: str, view: Memory, before: Step, at_most: float = 1.5) -> Figure:
    with Memory(run.store(run.options.turns)) as plain:
        searches = {"plain": recalling(plain.scope(user=USER)), "own": recalling(view)}
        found = latencies(run.queries, searches, {"own": before})
    own_ms, plain_ms = found["own"].median_ms, found["plain"].median_ms
    return Figure(
        name, own_ms / plain_ms, "x plain", f"{own_ms:.2f} ms, plain {plain_ms:.2f} ms", at_most=at_most
    )


def shortcuts(run: Run) -> Iterator[Figure]:
    from mnemeter.recall.ranking import candidates

    questions = run.corpus.questions(run.options.questions)
    with Memory(run.store(run.options.turns)) as memory:
        view = memory.scope(user=USER)
        default = _evidence_found(view, questions)
        with patch.object(candidates, "EFFORT", candidates.EXHAUSTIVE):
            exhaustive = _evidence_found(view, questions)
    detail = f"default {default:.3f}, exhaustive {exhaustive:.3f}, {len(questions)} questions"
    yield Figure("Lost to candidate shortcuts", exhaustive - default, f"recall@{K}", detail, at_most=0.01)


def _evidence_found(view: Memory, questions: Sequence[Question]) -> float:
    return fmean(
        len(evidence & {hit.record.message_id for hit in view.recall(text, k=K)}) / len(evidence)
        for text, evidence in questions
    )


def ingest(run: Run) -> Iterator[Figure]:
    yield _ingested(run)[0]


def disk(run: Run) -> Iterator[Figure]:
    yield _ingested(run)[1]


@cache
def _ingested(run: Run) -> tuple[Figure, Figure]:
    """Rate and size of a store written through the public API, with every turn really encoded."""
    turns, threads = run.corpus.turns(run.options.ingest), count()
    with TemporaryDirectory(dir=run.options.stores) as scratch:
        with Memory(Path(scratch, "ingested.db")) as memory:
            view = memory.scope(user=USER)

            def write(batch: Sequence[Turn]) -> None:
                view.add_messages([turn.message() for turn in batch], thread=f"import-{next(threads)}")

            rate = ingest_rate("Bulk ingest", turns, write, at_least=0.75)
        size = sum(file.stat().st_size for file in Path(scratch).iterdir())
    detail = f"{len(turns):,} turns of {fmean(len(turn.text) for turn in turns):.0f} characters"
    return rate, Figure("Disk", size / len(turns) / 1000, "KB a turn", detail, at_most=4)


def cold(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    elapsed = _cold_seconds("recall", run.queries[0], "--db", str(run.store(size)), "--user", USER)
    yield Figure(f"`mnemeter recall`, cold process, {size:,} turns", elapsed, "s", at_most=1.5)


def metrics(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    with Memory(run.store(size)) as memory:
        elapsed = median(seconds(memory.scope(user=USER).metrics) for _ in range(_SNAPSHOTS))
    yield Figure(f"`metrics()`, {size:,} turns", elapsed, "s", at_most=1)


def show_help(_: Run) -> Iterator[Figure]:
    yield Figure("`mnemeter --help`", _cold_seconds("--help"), "s", at_most=0.3)


def _cold_seconds(*arguments: str) -> float:
    command = [sys.executable, "-m", "mnemeter", *arguments]
    return median(seconds(subprocess.check_output, command) for _ in range(_COLD_STARTS))


ROWS: Rows = {
    "recall": recall,
    "context": context,
    "tuning": tuning,
    "million": million,
    "after-write": after_write,
    "buckets": buckets,
    "shortcuts": shortcuts,
    "ingest": ingest,
    "disk": disk,
    "cold": cold,
    "metrics": metrics,
    "help": show_help,
}

if __name__ == "__main__":
    parser = option_parser(__doc__, ROWS)
    parser.add_argument("--large", type=positive, default=1_000_000, help="turns in the row `million`")
    parser.add_argument("--buckets", type=positive, default=1000, help="other buckets in the row `buckets`")
    parser.add_argument("--questions", type=positive, default=760, help="questions in the row `shortcuts`")
    sys.exit(run_rows(parser, ROWS))
