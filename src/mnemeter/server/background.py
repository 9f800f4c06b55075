"""Periodic maintenance, run by one server at a time however many share the database."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mnemeter.memory import Memory
from mnemeter.server.problems import log_failure
from mnemeter.store.service import try_lease

_LONGEST_WAIT_SECONDS = 60

_log = logging.getLogger("mnemeter.server")


def maintain_if_due(memory: Memory, every: float) -> bool:
    """Maintain the store, unless some server began to in the last `every` seconds."""
    engine = memory._engine
    if not try_lease(engine.database, "maintenance", engine.now(), every):
        return False
    _log.info("Maintenance: %s", memory.maintain().to_dict())
    return True


@contextmanager
def maintaining(memory: Memory, every: float) -> Iterator[None]:
    stop = threading.Event()

    def loop() -> None:
        # The lease keeps the schedule, so a server that restarts often still gets its turn.
        while every and not stop.wait(min(every, _LONGEST_WAIT_SECONDS)):
            try:
                maintain_if_due(memory, every)
            except Exception as error:
                log_failure("maintenance", error)

    thread = threading.Thread(target=loop, name="mnemeter-maintenance", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
