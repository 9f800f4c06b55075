"""Periodic maintenance and extraction. Leases keep servers that share a database from repeating work."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from mnemeter.api.hosting import can_extract, database_of, time_of
from mnemeter.api.memory import Memory
from mnemeter.server.http.problems import log_failure
from mnemeter.store.service import try_lease

_LONGEST_WAIT_SECONDS = 60
_EXTRACTION_DRAIN_SECONDS = 4  # a model may take minutes, and its turns stay queued

_log = logging.getLogger("mnemeter.server")


def maintain_if_due(memory: Memory, every: float) -> bool:
    """Maintain the store, unless some server began to in the last `every` seconds."""
    if not try_lease(database_of(memory), "maintenance", time_of(memory), every):
        return False
    _log.info("Maintenance: %s", memory.maintain().to_dict())
    return True


def maintaining(memory: Memory, every: float) -> AbstractContextManager[None]:
    # The lease keeps the schedule, so a server that restarts often still gets its turn.
    return _repeating(
        "maintenance", min(every, _LONGEST_WAIT_SECONDS), lambda: maintain_if_due(memory, every)
    )


def extracting(memory: Memory, every: float) -> AbstractContextManager[None]:
    def extract() -> None:
        if failed := memory.extract().failed:
            _log.warning("Extraction failed for %d turns; /v1/extractions gives the causes.", failed)

    pause = every if can_extract(memory) else 0
    return _repeating("extraction", pause, extract, drain=_EXTRACTION_DRAIN_SECONDS)


@contextmanager
def _repeating(
    name: str, pause: float, work: Callable[[], object], drain: float | None = None
) -> Iterator[None]:
    """A pause of 0 means never. `drain` limits the wait for work in progress at the end."""
    stop = threading.Event()

    def loop() -> None:
        while pause and not stop.wait(pause):
            try:
                work()
            except Exception as error:
                log_failure(name, error)

    thread = threading.Thread(target=loop, name=f"mnemeter-{name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(drain)
