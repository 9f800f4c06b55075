"""Stores behind a real PgBouncer in transaction mode, where each transaction may get another session."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from mnemeter import Memory, reindex
from mnemeter.store.postgres import temporary_schema
from mnemeter.transfer.doctor import diagnose

SESSION_STATE = """SELECT name, setting FROM pg_settings
    WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT name, statement FROM pg_prepared_statements
    UNION ALL SELECT locktype, mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""


@pytest.fixture
def pooled(postgres_server):
    """Starts a PgBouncer with so many sessions, and gives its URL and those of two stores behind it."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        pytest.skip("needs PgBouncer: put pgbouncer on PATH")
    with ExitStack() as stack:

        def start(sessions):
            url = stack.enter_context(postgres_server.behind_pgbouncer(program, sessions))
            return url, [stack.enter_context(temporary_schema(url)) for _ in range(2)]

        yield start


@pytest.mark.parametrize("sessions", [1, 3])
def test_two_stores_keep_to_their_own_schemas(pooled, seen, sessions):
    _, stores = pooled(sessions)

    def use(store, name):
        with Memory(store, embedder="hashing") as memory:
            for number in range(8):  # psycopg would prepare a statement at its fifth use
                memory.remember(f"note {name} {number}")
                assert memory.recall("note")
            messages = [{"role": "user", "content": f"note {name} turn {n}"} for n in range(8)]
            memory.add_messages(messages, thread=name)
            assert memory.erase_all(thread=name) == 8

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(use, stores * 2, "abcd"))
    for store, names in zip(stores, ("ac", "bd"), strict=True):
        assert reindex(store) == 16 and diagnose(store).healthy
        with Memory(store) as memory:
            assert seen(memory) == [f"note {name} {number}" for name in names for number in range(8)]


def test_a_store_leaves_nothing_in_a_session_and_ignores_what_others_leave(pooled, seen):
    url, (store, _) = pooled(1)
    with Memory(store, embedder="hashing") as memory, psycopg.connect(url, autocommit=True) as other:
        for number in range(8):
            memory.remember(f"note {number}")
        assert other.execute(SESSION_STATE).fetchall() == []
        other.execute("SET search_path = public; CREATE TEMPORARY TABLE records (theirs int)")
        memory.remember("note 8")
        assert seen(memory) == [f"note {number}" for number in range(9)]
