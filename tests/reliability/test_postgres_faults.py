"""A PostgreSQL server that restarts, or cannot write its files, in the middle of a write."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from reliability.intact import assert_intact

from mnemeter import Memory, StoreError

KEPT = "The spare key is under the blue pot."
TURNS = [{"role": "user", "content": f"turn{number}"} for number in range(20)]
FORBID_WRITES = "import resource, sys; resource.prlimit(int(sys.argv[1]), resource.RLIMIT_FSIZE, (0, 0))"


@contextmanager
def before_commit(memory, fault):
    """Call `fault` with the session once a write has run all its statements."""
    database = memory._engine.database
    write = database.write

    @contextmanager
    def interrupted(**options):
        with write(**options) as session:
            yield session
            fault(session)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "write", interrupted)
        yield


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_write_undoes_it_and_the_memory_recovers(postgres_server, postgres_url, mode):
    with Memory(postgres_url, embedder="hashing") as memory:
        kept = memory.remember(KEPT)
        with (
            before_commit(memory, lambda _: postgres_server.restart(mode)),
            pytest.raises(StoreError, match=r"connection was lost.*try again"),
        ):
            memory.supersede(kept.id, "The key has moved.")
        assert [record.status for record in memory.history(kept.id)] == ["active"]
        memory.add_messages(TURNS, thread="talk")
    assert_intact(postgres_url, [KEPT, *(turn["content"] for turn in TURNS)])


def test_a_server_that_cannot_write_its_log_loses_nothing(postgres_server, postgres_url):
    def forbid_writes(session):
        # As the server's own user, on the one server process that holds this transaction.
        ((pid,),) = session.rows("SELECT pg_backend_pid()")
        owner = postgres_server.folder.stat()
        become = f"import os, resource; os.setuid({owner.st_uid}); "
        subprocess.run([sys.executable, "-c", become + FORBID_WRITES, str(pid)], check=True)

    with Memory(postgres_url, embedder="hashing") as memory:
        memory.remember(KEPT)
        with before_commit(memory, forbid_writes), pytest.raises(StoreError, match="could not write"):
            memory.add_messages(TURNS, thread="talk")
        postgres_server.restart("immediate")
        stored = [record.text for record in memory.list(thread="talk")]
    assert len(stored) in (0, len(TURNS))  # the server's log writer may have saved the commit
    assert_intact(postgres_url, [KEPT, *stored])
