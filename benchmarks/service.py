"""What the HTTP service costs beside the library: latency, throughput, health, and the chat proxy."""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from corpus import USER
from running import BULK_TURNS, Figure, Rows, Run, option_parser, positive, run_rows
from starlette.responses import Response
from timing import K, latencies, recalling, seconds

from mnemeter import Memory, MnemeterError
from mnemeter.server.running import serving

_HEALTH_EVERY_SECONDS = 0.02


@contextmanager
def _copy(run: Run) -> Iterator[Path]:
    """A store to write to, leaving the cached one as it is."""
    with TemporaryDirectory(dir=run.options.stores) as folder:
        yield shutil.copyfile(run.store(run.options.turns), Path(folder, "memory.db"))


@contextmanager
def _server(store: Path, *options: str) -> Iterator[str]:
    """`mnemeter serve` in its own process, on a free loopback port."""
    command = [sys.executable, "-m", "mnemeter", "serve", "--db", str(store), "--port", "0", *options]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("MNEMETER_A")}
    with (store.parent / "log").open("w+") as log:
        server = subprocess.Popen([*command, "--maintain-every", "0"], stdout=log, stderr=log, env=settings)
        try:
            yield _announced(server, Path(log.name))
        finally:
            server.terminate()
            server.wait()


def _announced(server: subprocess.Popen[bytes], log: Path) -> str:
    deadline = perf_counter() + 60
    while server.poll() is None and perf_counter() < deadline:
        if urls := [word for word in log.read_text().split() if word.startswith("http://127.0.0.1:")]:
            return urls[0]
        sleep(0.05)
    raise SystemExit(f"The server did not start:\n{log.read_text()}")


def latency(run: Run) -> Iterator[Figure]:
    with (
        _copy(run) as store,
        _server(store) as url,
        Memory(store) as local,
        Memory(url, api_key="") as remote,
    ):
        steps = {"library": recalling(local.scope(user=USER)), "http": recalling(remote.scope(user=USER))}
        library, http = (timed.median_ms for timed in latencies(run.queries, steps).values())
    detail = f"{http:.2f} ms through the client, library {library:.2f} ms"
    yield Figure("HTTP's addition to median recall", http - library, "ms", detail, at_most=3)


def _mix(run: Run, memory: Memory) -> tuple[float, Counter[str]]:
    """Calls a second and the errors met, with each client waiting for one reply before its next call."""
    view, queries, options = memory.scope(user=USER), run.queries, run.options
    texts = [turn.text for turn in run.corpus.real_turns]
    view.recall(queries[0])  # loads the model and the index

    def client(number: int) -> tuple[int, Counter[str]]:
        chance, done, errors = random.Random(number), 0, Counter[str]()
        while perf_counter() < start + options.seconds:
            try:
                if chance.random() < options.writes:
                    view.remember(f"{chance.choice(texts)} ({number}.{done})")
                else:
                    view.recall(chance.choice(queries), k=K)
                done += 1
            except MnemeterError as error:
                errors[type(error).__name__] += 1
        return done, errors

    start = perf_counter()
    with ThreadPoolExecutor(options.clients) as pool:
        counts, errors = zip(*pool.map(client, range(options.clients)), strict=True)
    return sum(counts) / (perf_counter() - start), sum(errors, Counter[str]())


def load(run: Run) -> Iterator[Figure]:
    with _copy(run) as store, Memory(store) as local:
        library, library_errors = _mix(run, local)
    with _copy(run) as store, _server(store) as url, Memory(url, api_key="") as remote:
        http, errors = _mix(run, remote)
    options = run.options
    name = f"{options.clients} clients, {options.writes:.0%} writes, {options.seconds} s"
    detail = f"{dict(errors)}, library {dict(library_errors)}"
    yield Figure(f"{name}: errors", errors.total(), "errors", detail, at_most=0)
    detail = f"{http:.0f} calls/s, library {library:.0f}"
    yield Figure(f"{name}: throughput", http / library, "of library", detail, at_least=0.7)


def _ask_health(connection: HTTPConnection) -> None:
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise SystemExit(f"/healthz answered HTTP {response.status} during the ingest.")


def health(run: Run) -> Iterator[Figure]:
    messages = [turn.message() for turn in run.corpus.turns(run.options.ingest)]

    def ingest(view: Memory) -> None:
        for start in range(0, len(messages), BULK_TURNS):
            view.add_messages(messages[start : start + BULK_TURNS], thread="bulk")

    times: list[float] = []
    with (
        _copy(run) as store,
        _server(store) as url,
        Memory(url, api_key="") as remote,
        closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection,
        ThreadPoolExecutor(1) as pool,
    ):
        writing = pool.submit(ingest, remote.scope(user="ingest"))
        while not (times and writing.done()):
            times.append(1000 * seconds(_ask_health, connection))
            sleep(_HEALTH_EVERY_SECONDS)
        writing.result()
    detail = f"median {median(times):.1f} ms of {len(times)} probes, {len(messages):,} turns"
    # One second is Kubernetes' default timeout for a probe.
    yield Figure("slowest health reply during a bulk ingest", max(times), "ms", detail, at_most=1000)


def _first_token(connection: HTTPConnection, path: str, messages: list[dict[str, str]]) -> float:
    body = json.dumps({"model": "m", "user": USER, "stream": True, "messages": messages}).encode()
    start = perf_counter()
    connection.request("POST", f"{path}/chat/completions", body)
    response = connection.getresponse()
    first = response.readline()
    taken = perf_counter() - start
    if b"Noted" not in first or b"[DONE]" not in response.read():
        raise SystemExit(f"{path} answered HTTP {response.status}, and not with the model's stream.")
    return taken


def proxy(run: Run) -> Iterator[Figure]:
    """The library keeps a copy of the store in step, so each side loads context just after a write."""
    event = {"choices": [{"index": 0, "delta": {"content": "Noted."}, "finish_reason": "stop"}]}
    model = Response(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n", media_type="text/event-stream")
    reply = {"role": "assistant", "content": "Noted."}
    history = [one for query in run.queries[:5] for one in ({"role": "user", "content": query}, reply)]
    times = []
    with (
        _copy(run) as store,
        _copy(run) as twin,
        Memory(twin) as local,
        serving(model) as upstream,
        _server(store, "--upstream", upstream) as url,
        closing(HTTPConnection(upstream.removeprefix("http://"), timeout=60)) as direct,
        closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as proxied,
    ):
        view = local.scope(user=USER)
        for query in run.queries:
            messages = [*history, {"role": "user", "content": query}]
            loading = seconds(view.load_context, query, thread="chat", history=messages)
            view.add_messages([messages[-1], reply], thread="chat")
            added = _first_token(proxied, "/proxy/v1", messages) - _first_token(direct, "", messages)
            times.append((added - loading, added, loading))
        with Memory(url, api_key="") as remote:
            if remote.scope(user=USER).list(limit=1).items[0].text != "Noted.":
                raise SystemExit("The proxy stored nothing, so its time would mean nothing.")
    beyond, added, loading = (1000 * median(column) for column in zip(*times, strict=True))
    detail = f"adds {added:.2f} ms, load_context {loading:.2f} ms, {len(history)} messages of history"
    yield Figure(
        "proxy's median wait for a first token, beyond load_context", beyond, "ms", detail, at_most=5
    )


ROWS: Rows = {"latency": latency, "load": load, "health": health, "proxy": proxy}

if __name__ == "__main__":
    parser = option_parser(__doc__, ROWS)
    parser.add_argument("--seconds", type=positive, default=60, help="length of each side's load")
    parser.add_argument("--clients", type=positive, default=32, help="threads making calls")
    parser.add_argument("--writes", type=float, default=0.2, help="share of calls that write")
    sys.exit(run_rows(parser, ROWS))
