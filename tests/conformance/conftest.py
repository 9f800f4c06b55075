"""Every test in this folder runs on SQLite, on PostgreSQL, and through a server.

Some run on an encrypted store too; with MNEMETER_TEST_ENCRYPTED=1, all do.
"""

import os
from contextlib import ExitStack
from secrets import token_hex

import pytest

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

NOT_OVER_HTTP = {
    # How one process's engine counts recalls is not a client's to see or set.
    "test_recalls_are_saved_later_and_once",
    "test_counting_can_be_turned_off",
    # It expects an exception planted in the engine to reach the caller as it is.
    "test_a_merge_that_fails_half_way_changes_nothing",
    # It plays the server itself.
    "test_a_project_keys_turns_stay_in_its_project_whoever_extracts",
}
ALSO_ENCRYPTED = {"test_erasure", "test_records", "test_recall", "test_revision", "test_browsing"}


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        served = [] if metafunc.function.__name__ in NOT_OVER_HTTP else ["http"]
        chosen = metafunc.definition.path.stem in ALSO_ENCRYPTED or os.environ.get("MNEMETER_TEST_ENCRYPTED")
        metafunc.parametrize("backend", ["sqlite", "postgres", *served, *(["encrypted"] if chosen else [])])


@pytest.fixture
def store(backend, request, path, monkeypatch):
    if backend == "encrypted":
        monkeypatch.setenv("MNEMETER_ENCRYPTION_KEY", token_hex(32))
    return request.getfixturevalue("postgres_url") if backend == "postgres" else str(path)


@pytest.fixture(scope="session")
def serve():
    """Gives a store an address. One server carries them all, each under a path of its own."""
    apps = {}

    async def route(scope, receive, send):
        if scope["type"] == "http":
            _, name, rest = scope["path"].split("/", 2)
            await apps[name](scope | {"path": f"/{rest}"}, receive, send)

    def mount(memory, cleanup):
        name = token_hex(4)
        apps[name] = create_app(memory, maintain_every=0)
        cleanup.callback(apps.pop, name)
        return f"{url}/{name}"

    with serving(route) as url:
        yield mount


@pytest.fixture
def open_memory(open_memory, backend, request):
    """Over HTTP, each handle is a client of its own server, which has the test's clock and embedder."""
    if backend != "http":
        yield open_memory
        return
    serve = request.getfixturevalue("serve")
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(Memory(serve(open_memory(**options), opened)))
