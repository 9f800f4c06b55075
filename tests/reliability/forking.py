"""Programs that fork, for test_forks.py: `python forking.py NAME LOCATION`. Each prints what it stored."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial

from mnemeter import AsyncMemory, Memory, StoreError
from mnemeter.store.location import open_database

_HUNG_SECONDS = 30


def fork(work):
    """Run `work` in a child that ends as programs do, with `sys.exit`. Returns a function that waits."""
    if not (child := os.fork()):
        signal.alarm(_HUNG_SECONDS)
        work()
        sys.exit()

    def wait():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == 0, "the child hung" if status == -signal.SIGALRM else "the child failed"

    return wait


def write(memory, text):
    record = memory.remember(text)
    os.write(1, f"{text}\n".encode())
    assert record.id in [hit.id for hit in memory.recall(text, k=1000)]


def parent_closes(location, inherit):
    memory = Memory(location, embedder="hashing")
    write(memory, "note parent")
    (opened, has_opened), (closed, has_closed) = os.pipe(), os.pipe()

    def child():
        own = memory if inherit else Memory(location)
        write(own, "note before")
        os.write(has_opened, b".")
        os.read(closed, 1)
        for number in range(5):
            write(own, f"note after {number}")
        os._exit(0)  # as multiprocessing does, closing nothing

    wait = fork(child)
    os.close(has_opened)
    os.read(opened, 1)
    memory.close()
    os.write(has_closed, b".")
    wait()


def threads_are_busy(location):
    options = {} if location.startswith("http") else {"embedder": "hashing"}
    memory, lazy = Memory(location, **options), AsyncMemory(location, **options)
    write(memory, "note parent")
    stop = threading.Event()

    def repeat(work):
        try:
            while not stop.wait(0.001):
                work(os.urandom(6).hex())
        except Exception:
            traceback.print_exc()
            os._exit(1)

    def child(number):
        write(memory, f"note inherited {number}")
        with Memory(location) as own:
            write(own, f"note own {number}")
        assert asyncio.run(lazy.recall("note"))
        memory.close()
        os._exit(0)

    jobs = (
        lambda word: write(memory, f"note {word}"),
        lambda word: memory.recall(f"note {word}"),
        lambda word: Memory(location).list(limit=1),  # never closed
        lambda word: asyncio.run(lazy.recall(word)),
    )
    threads = [threading.Thread(target=repeat, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for number in range(3):
        time.sleep(0.01)
        fork(partial(child, number))()
    stop.set()
    for thread in threads:
        thread.join()


def model_is_loaded(location):
    os.environ["MNEMETER_THREADS"] = "2"
    memory = Memory(location)
    loading = threading.Thread(target=write, args=(memory, "note parent"))
    loading.start()
    while "onnxruntime" not in sys.modules and loading.is_alive():
        time.sleep(0.001)
    fork(lambda: write(memory, "note during"))()
    loading.join()
    fork(gc.collect)()
    write(memory, "note afterwards")


def inside_a_call(location):
    memory, database = Memory(location, embedder="hashing"), open_database(location)

    def child():
        for attempt in (lambda: memory, lambda: Memory(location)):
            try:
                write(attempt(), "note unsafe")
            except StoreError as error:
                assert "forked in the middle" in str(error)
            else:
                os._exit(1)
        memory.close()
        os._exit(0)

    with database.write():
        fork(child)()
    write(memory, "note parent")


def parent_is_killed(location):
    """Its write lock must go with it, though its child lives on."""

    def parent():
        database = open_database(location)
        with database.write():
            pass
        locked, has_locked = os.pipe()

        def child():
            os.close(has_locked)
            os.read(locked, 1)
            write(Memory(location, embedder="hashing"), "note orphan")

        fork(child)
        with database.write(alone=True):
            os.kill(os.getpid(), signal.SIGKILL)

    with suppress(AssertionError):
        fork(parent)()


PROGRAMS = {
    "parent closes, child opens its own": partial(parent_closes, inherit=False),
    "parent closes, child inherits": partial(parent_closes, inherit=True),
    "threads are busy": threads_are_busy,
    "model is loaded": model_is_loaded,
    "inside a call": inside_a_call,
    "parent is killed": parent_is_killed,
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](sys.argv[2])
