"""Input just past each limit, and input of a usual size beside ten times that."""

import resource
import time
from pathlib import Path

from mnemeter import InvalidInput
from mnemeter.model import limits

HEADROOM_BYTES = 128 * 1024 * 1024


def _names(count):
    return [f"name{number}" for number in range(count)]


def _nested(depth):
    return {"in": _nested(depth - 1)} if depth else 1


def _endless():
    while True:
        yield {"role": "user", "content": "again"}


def _say(memory, content, times=1):
    return memory.add_messages([{"role": "user", "content": content}] * times, thread="talk")


# The limit that the error must name, and a call that passes it by one.
PAST_LIMITS = {
    "text": (limits.TEXT_BYTES, lambda m, n: m.remember("a" * n)),
    "text, in bytes": (limits.TEXT_BYTES, lambda m, n: m.remember("語" * (n // 3 + 1))),
    "message": (limits.TEXT_BYTES, lambda m, n: _say(m, "a" * n)),
    "query": (limits.QUERY_BYTES, lambda m, n: m.recall("a" * n)),
    "name": (limits.NAME_BYTES, lambda m, n: m.scope(user="a" * n)),
    "tags": (limits.TAGS, lambda m, n: m.remember("note", tags=_names(n))),
    "metadata": (limits.JSON_BYTES, lambda m, n: m.remember("note", metadata={"a": "a" * (n - 8)})),
    "metadata depth": (limits.JSON_DEPTH, lambda m, n: m.remember("note", metadata=_nested(n))),
    "metadata keys": (limits.METADATA_KEYS, lambda m, n: m.remember("a", metadata=dict.fromkeys(_names(n)))),
    "where": (limits.JSON_BYTES, lambda m, n: m.recall("note", where={"a": "a" * (n - 8)})),
    "where fields": (100, lambda m, n: m.recall("note", where=dict.fromkeys(_names(n), 1))),
    "where in": (limits.K, lambda m, n: m.recall("note", where={"a": {"in": _names(n)}})),
    "k": (limits.K, lambda m, n: m.recall("note", k=n)),
    "page": (limits.K, lambda m, n: m.list(limit=n)),
    "messages": (limits.MESSAGES, lambda m, n: _say(m, "hello", n)),
    "endless messages": (limits.MESSAGES, lambda m, n: m.add_messages(_endless(), thread="talk")),
    "shared views": (limits.SHARED_VIEWS, lambda m, n: m.scope(also=[m.scope(user=u) for u in _names(n)])),
}


def cap_memory():
    """For good: let this process's address space grow by HEADROOM_BYTES at most. Needs Linux."""
    cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def refusal_seconds(memory, name):
    """CPU time to build the input and have it refused. Fails unless the error names the limit."""
    limit, call = PAST_LIMITS[name]
    started = time.process_time()
    try:
        call(memory, limit + 1)
    except InvalidInput as error:
        assert f"limit of {limit:,}" in str(error), f"{name}: {error}"
        return time.process_time() - started
    raise AssertionError(f"{name} past its limit was accepted")


def _prose(size):
    return "".join(f"Ann sent parcel {n} to depot{n % 97} last Friday. " for n in range(size // 40))[:size]


def _repeating(unit):
    return lambda size: "a" + unit * (size // len(unit.encode())) + "z"


TEXTS = {
    "prose": _prose,
    "one word": _repeating("ab"),
    "CJK": lambda size: "".join(chr(0x4E00 + n * n % 20011) for n in range(size // 3)),
    "digits": _repeating("1"),
    "digits and dashes": _repeating("12-"),
    "dates": _repeating(" 3 May 2023,"),
    "number words": _repeating(" twenty two"),
    "spaces": _repeating(" "),
    "line breaks": _repeating("\n"),
    "punctuation": _repeating(".?'"),
    "combining marks": _repeating("\u0316\u0301"),
}


def log_line(n):
    return (
        f"2024-{n % 12 + 1:02}-{n % 28 + 1:02}T10:{n % 60:02}:{n % 59:02}Z ERROR worker{n % 97} "
        f'req={n * 2654435761 % 2**32:08x} 10.0.{n % 13}.{n % 101} "GET /api/v2/orders/{n % 211}" '
        f"{500 + n % 4} took {n % 300}ms, see OPS-{n % 151}"
    )


def _joined(piece):
    return lambda size: "".join(piece(n) for n in range(size // 4))[:size]


# What people paste as a query. Unlike in TEXTS, each piece differs from the last.
PASTES = {
    "ticket ids": _joined(lambda n: f"OPS-{n} "),
    "log": _joined(lambda n: log_line(n) + "\n"),
    "timestamps": _joined(lambda n: f"{2000 + n % 25}-{n % 12 + 1:02}-{n % 28 + 1:02} 10:{n % 60:02} {n}\n"),
    "days": _joined(lambda n: f"May {n % 28 + 1} to Jun {n % 27 + 1}, "),
    "numbers": _joined(lambda n: f"{n} "),
    "ids and numbers": _joined(lambda n: f"OPS-{n % 200}-{n % 200 * 7919} {n} "),
    "paths": _joined(lambda n: f'File "/srv/app{n}/views/v{n % 9}.py", line {n}\n'),
    "quotes": _joined(lambda n: f'"order {n}" \'worker{n}\' "took {n}ms '),
}


def _turns(count):
    return [{"role": "user", "content": f"Ann sent parcel {n} to depot{n % 97}."} for n in range(count)]


def _recall_among(turns):
    def prepare(memory):
        memory.add_messages(_turns(turns), thread="talk")
        memory.recall("parcel")

    return prepare


def _nothing(memory):
    pass


# The usual size, what to store first, the input of a size, and the call to measure.
GROWING = {
    **{f"text: {name}": (10_000, _nothing, make, lambda m, x: m.remember(x)) for name, make in TEXTS.items()},
    **{
        f"query: {name}": (2_000, _recall_among(50), make, lambda m, x: m.recall(x))
        for name, make in (TEXTS | PASTES).items()
    },
    "messages": (200, _nothing, _turns, lambda m, x: m.add_messages(x, thread="talk")),
    "equal messages": (200, _nothing, int, lambda m, x: _say(m, "yes", x)),
    "tags": (10, _nothing, _names, lambda m, x: m.remember("note", tags=x)),
    "metadata keys": (100, _nothing, _names, lambda m, x: m.remember("note", metadata=dict.fromkeys(x, 1))),
    "metadata bytes": (50_000, _nothing, _prose, lambda m, x: m.remember("note", metadata={"a": x})),
    "k": (100, _recall_among(1_500), int, lambda m, x: m.recall("parcel", k=x)),
}


def cpu_seconds(fresh_view, name, factor, repeats):
    """The least CPU time of several calls, each in an empty bucket."""
    usual, prepare, make, call = GROWING[name]
    times = []
    for repeat in range(repeats):
        # Sizes differ a little, so that no cache of words or queries answers a repeat.
        given = make(usual * factor - (12 * repeat if usual >= 2_000 else 0))
        memory = fresh_view()
        prepare(memory)
        started = time.process_time()
        call(memory, given)
        times.append(time.process_time() - started)
    return min(times)
