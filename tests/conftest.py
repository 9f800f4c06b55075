"""Stores, clocks and servers for every test, away from the user's own store and settings."""

import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from chat_server import chat_server  # noqa: F401
from postgres_server import PostgresServer

from mnemeter import Memory

QUICK_FOLDERS = {"api", "conformance", "files", "formats", "model", "recall", "released", "standing", "text"}


def pytest_collection_modifyitems(items):
    """The quick run is the engine on SQLite. Whatever needs a server or another process is slow."""
    for item in items:
        served = any(word in item.name for word in ("postgres", "http", "encrypted"))
        if served or item.path.parent.name not in QUICK_FOLDERS:
            item.add_marker(pytest.mark.slow)


def isolate(patch, data_home):
    for name in list(os.environ):
        if name.startswith("MNEMETER_") and not name.startswith("MNEMETER_TEST_"):
            patch.delenv(name)
    patch.setenv("MNEMETER_THREADS", "1")  # beside other workers, more would only wait
    # platformdirs reads the first on Linux and macOS, and the second on Windows.
    patch.setenv("XDG_DATA_HOME", str(data_home))
    patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(data_home))
    patch.delenv("OPENAI_API_KEY", raising=False)
    patch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture(autouse=True, scope="session")
def isolated_session(tmp_path_factory):
    """Covers fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("data-home"))
        yield tmp_path_factory.mktemp("data-homes")


@pytest.fixture(autouse=True)
def isolated_test(isolated_session, monkeypatch):
    isolate(monkeypatch, isolated_session / os.urandom(8).hex())


@pytest.fixture(scope="session")
def test_data():
    """The folder of public data sets, which the repository does not include."""
    folder = os.environ.get("MNEMETER_TEST_DATA")
    if not folder:
        pytest.skip("needs the public data sets: set MNEMETER_TEST_DATA to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"MNEMETER_TEST_DATA names {folder}, which is not a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres_server():
    if not os.environ.get("MNEMETER_TEST_POSTGRES_BIN"):
        pytest.skip("needs PostgreSQL with pgvector: set MNEMETER_TEST_POSTGRES_BIN to the folder of initdb")
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """A fresh schema."""
    from mnemeter.store.postgres import temporary_schema

    with temporary_schema(postgres_server.url) as url:
        yield url
        postgres_server.start()  # in case the test left it stopped


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new store may go, on each backend in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "store" / "memory.db")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store" / "memory.db"


@pytest.fixture
def store(path):
    return path


@pytest.fixture
def open_memory(store, clock):
    """Opens the test's one store, as often as it is called."""
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(
            Memory(store, **{"embedder": "hashing", "clock": clock} | options)
        )


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def seen():
    """The sorted texts that a view holds, once `list` and `recall` agree on them. Each must say "note"."""

    def texts(view, **filters):
        listed = sorted(record.text for record in view.list(limit=10_000, **filters).items)
        assert sorted(hit.record.text for hit in view.recall("note", k=10_000, **filters)) == listed
        return listed

    return texts


def refuse_skip(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("MNEMETER_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"MNEMETER_TEST_NO_SKIPS forbids this skip. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return refuse_skip((yield))
