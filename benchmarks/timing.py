"""Timing recall beside the bare encoder. As a script, it does so in a fresh process and adds peak memory."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mnemeter import Memory
from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder

K = 10
_WARM_UP = 5

Step = Callable[[str], object]


class Latency(NamedTuple):
    median: float
    """Of each query's time divided by the bare encoder's for the same query."""
    p95: float
    median_ms: float
    encoder_ms: float

    def __str__(self) -> str:
        return f"median {self.median_ms:.2f} ms, encoder {self.encoder_ms:.2f} ms"


def seconds(action: Callable[..., object], *arguments: object, **options: object) -> float:
    start = perf_counter()
    action(*arguments, **options)
    return perf_counter() - start


def recalling(view: Memory) -> Step:
    return lambda query: require_hits(view.recall(query, k=K), query)


def require_hits(hits: Sequence[object], query: str) -> None:
    if not hits:
        raise SystemExit(f"Nothing was found for {query!r}, so its time would mean nothing.")


def latencies(
    queries: Sequence[str], searches: Mapping[str, Step], before: Mapping[str, Step] | None = None
) -> dict[str, Latency]:
    """Time every search and the bare encoder on each query in turn, so that all meet the same load.

    `before[name]` runs, untimed, just ahead of that search.
    """
    steps = [("encoder", load_encoder(DEFAULT_EMBEDDER).encode_query), *searches.items()]
    times: dict[str, list[float]] = {name: [] for name, _ in steps}
    for number, query in enumerate([*(f"What happened at meeting {n}?" for n in range(_WARM_UP)), *queries]):
        first = number % len(steps)  # whichever goes first meets colder caches
        for name, step in steps[first:] + steps[:first]:
            if before and name in before:
                before[name](query)
            times[name].append(seconds(step, query))
    encoder = np.array(times["encoder"][_WARM_UP:])
    return {name: _latency(np.array(times[name][_WARM_UP:]), encoder) for name in searches}


def _latency(own: np.ndarray, encoder: np.ndarray) -> Latency:
    median, p95 = np.percentile(own / encoder, [50, 95]).tolist()
    return Latency(median, p95, 1000 * float(np.median(own)), 1000 * float(np.median(encoder)))


def _peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent's peak too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS


if __name__ == "__main__":
    store, user = sys.argv[1:]
    with Memory(store) as memory:
        latency = latencies(json.load(sys.stdin), {"recall": recalling(memory.scope(user=user))})["recall"]
    print(json.dumps([latency, _peak_bytes()]))
