"""A SQLite store on a disk that fills up, in a folder that is read-only, and cut short."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from reliability.intact import assert_intact

from mnemeter import Memory, StoreError

KEPT = "The spare key is under the blue pot."

FILL = """
import json, resource, sys
from mnemeter import Memory, StoreError

memory = Memory(sys.argv[1])
(head,) = memory.list()
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), resource.RLIM_INFINITY))
write = {
    "remember": lambda text: [memory.remember(text)],
    "supersede": lambda text: [memory.supersede(memory.list().items[0].id, text)],
    "add_messages": lambda text: memory.add_messages(
        [{"role": "user", "content": f"{part}{text}"} for part in "ab"], thread=text[:9]
    ),
}[sys.argv[3]]
texts = []
try:
    for number in range(1000):
        texts += [record.text for record in write(f"note{number} " + "filler " * 300)]
except StoreError as error:
    assert memory.recall("key filler")
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    texts += [record.text for record in write("roomagain")]
    print(json.dumps([str(error), texts, [record.text for record in memory.list(limit=10_000)]]))
"""

SCRUB_WITHOUT_ROOM = """
import json, resource, sqlite3, sys, time
from mnemeter import Memory, StoreError

statements, connect = [], sqlite3.connect
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(statements.append)
    return connection
sqlite3.connect = traced

def rewrites_during_writes(seconds_later):
    time.monotonic = lambda: seconds_later
    statements.clear()
    for number in range(3):
        memory.scope(user="other").remember(f"note {number} at {seconds_later}")
    return statements.count("VACUUM")

time.monotonic = lambda: 0
memory = Memory(sys.argv[1])
execute = connect(sys.argv[1], isolation_level=None).execute
execute("CREATE TABLE ballast AS SELECT zeroblob(12000000)")
execute("PRAGMA wal_checkpoint(TRUNCATE)")
resource.setrlimit(resource.RLIMIT_FSIZE, (6_000_000, resource.RLIM_INFINITY))
try:
    memory.erase(memory.list().items[0].id)
except StoreError as error:
    rewrites = [rewrites_during_writes(seconds) for seconds in (1, 6, 12, 17)]
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    print(json.dumps([str(error), rewrites, [rewrites_during_writes(seconds) for seconds in (700, 9000)]]))
"""

WRITE_UNPRIVILEGED = """
import os, sys
from mnemeter import Memory, StoreError

Memory(":memory:", embedder="hashing").remember("Import now: another user may be unable to.")
if os.getuid() == 0:
    os.setgid(65534)
    os.setuid(65534)
try:
    Memory(sys.argv[1], embedder="hashing").remember("This must be refused.")
except StoreError as error:
    print(error)
"""


def make_store(path, texts=(KEPT,)):
    with Memory(path, embedder="hashing") as memory:
        for text in texts:
            memory.remember(text)
    return path


@pytest.mark.parametrize(
    ("verb", "room"), [("remember", 40_000), ("remember", 2_000_000), ("add_messages", 2_000_000)]
)
def test_a_full_disk_refuses_the_write_and_keeps_the_rest(tmp_path, python, verb, room):
    path = make_store(tmp_path / "memory.db")
    error, acknowledged, _ = json.loads(python("-c", FILL, path, room, verb))
    assert "full" in error and str(path) in error
    assert_intact(path, [KEPT, *acknowledged])


def test_a_full_disk_leaves_no_revision_half_done(tmp_path, python):
    path = make_store(tmp_path / "memory.db")
    error, acknowledged, current = json.loads(python("-c", FILL, path, 2_000_000, "supersede"))
    assert "full" in error and current == ["roomagain"]
    with Memory(path) as memory:
        assert [record.text for record in memory.history(memory.list().items[0].id)] == [KEPT, *acknowledged]


def test_writes_retry_a_scrub_that_lacks_room_ever_more_rarely(tmp_path, python):
    path = make_store(tmp_path / "memory.db")
    error, while_full, with_room = json.loads(python("-c", SCRUB_WITHOUT_ROOM, path))
    assert while_full == [0, 1, 0, 1] and with_room == [1, 0]
    assert "pending" in error and "temporary folder" in error
    assert KEPT.encode() not in path.read_bytes()


@pytest.mark.parametrize("name", ["memory.db", "new.db"])
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_folder_is_named_and_left_alone(python, name, file_mode):
    with TemporaryDirectory() as folder_name:  # tmp_path is closed to other users
        folder = Path(folder_name)
        path = make_store(folder / "memory.db")
        before = path.read_bytes()
        path.chmod(file_mode)
        folder.chmod(0o555)
        error = python("-c", WRITE_UNPRIVILEGED, folder / name)
        folder.chmod(0o700)
        path.chmod(0o600)
        assert name in error and "writ" in error
        assert list(folder.iterdir()) == [path] and path.read_bytes() == before
        assert_intact(path, [KEPT])


@pytest.mark.parametrize("keep", [1, 50, 100, 16_384, 100_000, -16_384, -5_000])
def test_a_truncated_file_is_reported_and_not_changed(tmp_path, keep):
    path = make_store(tmp_path / "memory.db", [f"note{number} " + "filler " * 300 for number in range(30)])
    os.truncate(path, keep % path.stat().st_size)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"cut short|not a mnemeter store"), Memory(path) as memory:
        memory.remember("This must be refused.")
    assert path.read_bytes() == before
