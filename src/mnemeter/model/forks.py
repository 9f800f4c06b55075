"""Making `fork` safe in a process that uses mnemeter.

A child gets a copy of every lock and connection, but none of the threads that held them. So work that
holds one runs inside `held_off()`, a fork waits until no such work is under way, and whatever cannot
cross a fork is closed before it or replaced after it.
"""

from __future__ import annotations

# Both lock themselves before a fork, and hooks run last first: ours must wait before they do.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary, finalize

from mnemeter.model.errors import StoreError

Owner = TypeVar("Owner")

_WAIT_SECONDS = 150.0  # longer than a writer waits for a store's lock
_UNSAFE = (
    "This process was forked in the middle of a mnemeter call, so it could lose writes and is refused. "
    'Fork between calls, or start processes with multiprocessing\'s "spawn" or "forkserver" method.'
)


class Pool(Protocol):
    def disconnect(self) -> None:
        """Close the connections that are not in use. New ones open when they are needed."""


class _Process:
    def __init__(self, *, unsafe: bool) -> None:
        self.unsafe = unsafe
        self.changed = threading.Condition()
        self.working: list[int] = []
        """A thread's id, once for each `held_off` that it is in."""
        self.forking: dict[int, bool] = {}
        """The threads that are about to fork, and whether all is ready for them."""


_process = _Process(unsafe=False)
_pools: set[Pool] = set()
_renewals: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()


@contextmanager
def held_off() -> Iterator[None]:
    """Keep other threads from forking during the block. Enter it before taking any lock."""
    process, thread = _process, threading.get_ident()
    if process.unsafe:
        raise StoreError(_UNSAFE)
    with process.changed:
        while process.forking and thread not in process.working and thread not in process.forking:
            process.changed.wait()
        process.working.append(thread)
    try:
        yield
    finally:
        with process.changed:
            process.working.remove(thread)
            if process.forking:
                process.changed.notify_all()


def disconnect_before(owner: object, pool: Pool) -> finalize[..., Any]:
    """Disconnect the pool before each fork, and last when the result is called or the owner is dropped."""
    with held_off():
        _pools.add(pool)
    return finalize(owner, _retire, pool)


def renew_in_child(owner: Owner, renew: Callable[[Owner], None]) -> None:
    """Call `renew(owner)` in the child of each fork, for as long as the owner lives."""
    _renewals[owner] = renew


def _retire(pool: Pool) -> None:
    with suppress(StoreError), held_off():  # an unsafe child must not even close what it inherited
        _pools.discard(pool)
        pool.disconnect()


def _before() -> None:
    process, thread = _process, threading.get_ident()
    with process.changed:
        process.forking[thread] = False
        if process.unsafe or thread in process.working:
            return
        if process.changed.wait_for(lambda: not process.working, _WAIT_SECONDS):
            for pool in list(_pools):
                pool.disconnect()
            process.forking[thread] = True


def _after_in_parent() -> None:
    with _process.changed:
        _process.forking.pop(threading.get_ident(), None)
        _process.changed.notify_all()


def _after_in_child() -> None:
    global _process
    _process = _Process(unsafe=not _process.forking.get(threading.get_ident()))
    for owner, renew in list(_renewals.items()):
        renew(owner)


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child)
