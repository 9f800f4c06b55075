"""How many threads a local model may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mnemeter.model.errors import EmbedderError

_MOST_BY_DEFAULT = 8
_MOST = 256
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


def model_threads() -> int:
    """`MNEMETER_THREADS`, else the cores that this process may really use."""
    if given := os.environ.get("MNEMETER_THREADS", "").strip():
        if not (given.isdecimal() and len(given) < 9 and 1 <= int(given) <= _MOST):
            raise EmbedderError(f"MNEMETER_THREADS must be a whole number from 1 to {_MOST}, or unset.")
        return int(given)
    return min(usable_cores(), _MOST_BY_DEFAULT)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_quotas()])


def _quotas() -> Iterator[int]:
    """Linux's limits on CPU time, in cores. A container with one still sees every core of its host."""
    for folder in _groups():
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is a missing file, "max" or -1
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups() -> Iterator[Path]:
    """The folders of this process's control group and of those above it."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    yield _CONTROL_GROUPS / ("cpu" if controllers else "") / folder
