"""How the cost of a read grows with a pasted query, and with the number of keys in a project."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from mnemeter import Memory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "reliability"))

import sizes

_WORST_GROWTH = 20  # for ten times the query: linear cost gives 10, and quadratic 100
_WORST_KEYS = 1.5
_QUERY_BYTES = (1_000, 10_000, 100_000)
_VERBS = ("recall", "load_context", "recall_graph")


def milliseconds(repeats: int, *calls: Callable[[], object]) -> list[float]:
    """The least CPU time of each call. They take turns, so that all meet the same load."""
    best = [float("inf")] * len(calls)
    for _ in range(repeats):
        for place, call in enumerate(calls):
            started = process_time()
            call()
            best[place] = min(best[place], 1000 * (process_time() - started))
    return best


def pasted_queries(memory: Memory, options: argparse.Namespace) -> bool:
    view = memory.scope(user="logs", project="shop")
    lines = [sizes.log_line(number) for number in range(options.records)]
    view.add_messages([{"role": "user", "content": line} for line in lines], thread="log")
    view.add_document("log", "\n".join(lines[:1000]))
    worst = 0.0
    print("| Query | Call | 1 KB, ms | 10 KB | 100 KB | Worst step |\n|---|---|--:|--:|--:|--:|")
    for name, make in (sizes.PASTES | sizes.TEXTS if options.every_text else sizes.PASTES).items():
        queries = [make(size - 2) for size in _QUERY_BYTES]
        for verb in options.verbs:
            times = milliseconds(options.repeats, *(partial(getattr(view, verb), query) for query in queries))
            growth = max(times[1] / times[0], times[2] / times[1])
            worst = max(worst, growth)
            print(f"| {name} | {verb} | {' | '.join(f'{time:.0f}' for time in times)} | {growth:.1f}× |")
    return worst <= _WORST_GROWTH


def many_keys(memory: Memory, options: argparse.Namespace) -> bool:
    """The same notes with and without keys. Half are the project's; one in ten of those overrides."""
    views = []
    for keyed in (False, True):
        user = memory.scope(user=f"keyed {keyed}")
        project = user.scope(project="shop")
        half = options.keys // 2
        for view, first in ((user, 0), (project, half - half // 10)):
            view.remember_many(
                [
                    {"text": f"Setting {n} is {first + n % 7}", "key": f"setting.{n}" if keyed else None}
                    for n in range(first, first + half)
                ]
            )
        views.append(project)
    worst = 0.0
    print(f"\n| Call | No keys, ms | {options.keys:,} keys | Ratio |\n|---|--:|--:|--:|")
    for verb in options.verbs:
        calls = (partial(getattr(view, verb), "What is setting 12?") for view in views)
        plain, with_keys = milliseconds(5 * options.repeats, *calls)
        if verb != "recall_graph":  # its walk reads the database, not the index
            worst = max(worst, with_keys / plain)
        print(f"| {verb} | {plain:.1f} | {with_keys:.1f} | {with_keys / plain:.2f}× |")
    return worst <= _WORST_KEYS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="an empty store to fill; the default is a temporary SQLite file")
    parser.add_argument("--embedder", default="hashing")
    parser.add_argument("--records", type=int, default=10_000, help="stored log lines")
    parser.add_argument("--keys", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--verbs", nargs="+", choices=_VERBS, default=_VERBS)
    parser.add_argument("--every-text", action="store_true", help="add prose, other scripts and long runs")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Memory(options.db or Path(folder) / "memory.db", embedder=options.embedder) as memory,
    ):
        return 0 if all([pasted_queries(memory, options), many_keys(memory, options)]) else 1


if __name__ == "__main__":
    sys.exit(main())
