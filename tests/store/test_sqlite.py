import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from mnemeter import EmbedderError, InvalidInput, Memory, StoreError, reindex
from mnemeter.store import schema, sqlite
from mnemeter.store.segments import SEGMENT_RECORDS

SECRET = "zanzibarquokka"


def execute(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def on_disk(path):
    # In a child: closing a file here would drop this process's SQLite locks on it.
    code = "import sys,pathlib\nfor f in pathlib.Path(sys.argv[1]).iterdir(): print(f.read_bytes())"
    return python(code, path.parent)


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fill(view, count, thread="t"):
    return view.add_messages([{"role": "user", "content": f"note {n}"} for n in range(count)], thread=thread)


@pytest.mark.parametrize("kind", ["text", "one byte", "other database", "newer"])
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "file.db"
    if kind == "newer":
        Memory(path, embedder="hashing").close()
        execute(path, "PRAGMA user_version = 999")
    elif kind == "other database":
        execute(path, "CREATE TABLE records (x)")
    else:
        path.write_text("x" if kind == "one byte" else "my notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer" if kind == "newer" else "not a mnemeter store"):
        Memory(path, embedder="hashing")
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("location", ["", "a\0b", 3])
def test_a_bad_location_is_refused(location):
    with pytest.raises(InvalidInput, match="location"):
        Memory(location)


def test_a_migration_is_all_or_nothing(open_memory, path, monkeypatch):
    with open_memory() as memory:
        record = memory.remember("note")
    released, step = schema.MIGRATIONS, "CREATE TABLE added (x)"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, (step, "not SQL")])
    with pytest.raises(StoreError):
        open_memory()
    assert execute(path, "PRAGMA user_version") == [(len(released),)]
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, (step,)])
    assert open_memory().get(record.id) == record
    assert execute(path, "PRAGMA user_version") == [(len(released) + 1,)]


def test_processes_create_and_share_one_file_without_closing_it(path, open_memory, seen):
    code = """import os, sys, mnemeter
memory = mnemeter.Memory(sys.argv[1], embedder="hashing")
for n in range(15):
    memory.remember(f"note {sys.argv[2]} {n}")
    memory.remember(f"note shared {n}")
os._exit(0)"""
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: python(code, path, name), "abc"))
    assert len(seen(open_memory())) == 60


@pytest.mark.parametrize("verb", ["erase", "erase_all", "thread", "erase_user"])
def test_erased_text_leaves_the_disk(memory, path, verb):
    view = memory.scope(user="u")
    message = {"role": "user", "content": f"code {SECRET} " * 500, "name": SECRET, "id": SECRET}
    [record] = view.add_messages([message | {"tags": [SECRET], "metadata": {SECRET: SECRET}}], thread=SECRET)
    fill(view, SEGMENT_RECORDS)
    assert SECRET in on_disk(path)
    {
        "erase": lambda: view.erase(record.id),
        "erase_all": view.erase_all,
        "thread": lambda: view.erase_all(thread=SECRET),
        "erase_user": lambda: memory.erase_user("u"),
    }[verb]()
    assert SECRET not in on_disk(path)


def test_a_later_write_finishes_a_blocked_scrub(memory, open_memory, path, monkeypatch):
    monkeypatch.setattr(sqlite, "_SCRUB_WAIT_SECONDS", 0.05)
    record = memory.remember(SECRET)
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with pytest.raises(StoreError, match="pending"):
            memory.erase(record.id)
        assert memory.list().items == []
        memory.remember("written while blocked")
        assert SECRET in on_disk(path)
    open_memory().remember("written later")
    assert SECRET not in on_disk(path)


def test_a_write_leaves_a_scrub_alone_while_the_disk_lacks_room(memory, path, monkeypatch):
    memory.remember("note")
    execute(path, "UPDATE settings SET scrubs_pending = 1")  # as another process left it
    nearly_full = shutil.disk_usage(path)._replace(free=100_000)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: nearly_full)
        memory.remember("note without room")
    assert execute(path, "SELECT scrubs_pending FROM settings") == [(1,)]
    memory.remember("note with room")
    assert execute(path, "SELECT scrubs_pending FROM settings") == [(0,)]


def test_an_erasure_that_deletes_nothing_rewrites_nothing(memory, path):
    view = memory.scope(user="u")
    record = view.remember("note")
    before = execute(path, "PRAGMA schema_version")  # VACUUM raises it
    assert view.erase_all(thread="none") == view.scope(project="none").erase_all() == 0
    assert memory.erase_user("nobody") == 0
    assert execute(path, "PRAGMA schema_version") == before
    view.erase(record.id)
    assert execute(path, "PRAGMA schema_version") != before


def test_an_old_sqlite_is_refused_before_a_file_is_made(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StoreError, match=r"3\.35 or later.*3\.34\.1"):
        Memory(path)
    assert not path.exists()


def test_sqlite_accepts_the_uri_of_a_windows_share(tmp_path):
    from mnemeter.store.sqlite_connections import file_uri

    assert file_uri(PureWindowsPath(r"C:\my data\a.db")) == "file:///C:/my%20data/a.db"
    path = tmp_path / "50% #1?é.db"
    execute(path, "PRAGMA user_version = 7")
    share = PureWindowsPath("//" + path.as_posix().lstrip("/"))  # Linux reads //tmp/x as /tmp/x
    assert share.drive.startswith("\\\\")
    with closing(sqlite3.connect(f"{file_uri(share)}?mode=ro", uri=True)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (7,)


def test_caches_follow_another_process_across_segments(memory, open_memory, path, seen):
    first = fill(memory, SEGMENT_RECORDS - 2, "a")
    assert len(seen(memory)) == len(first)
    code = """import sys, mnemeter
memory = mnemeter.Memory(sys.argv[1], embedder="hashing")
memory.remember("note old", key="k")
added = memory.add_messages([{"role": "user", "content": f"note b{n}"} for n in range(1100)], thread="b")
memory.remember("note new", key="k")
for id in (sys.argv[2], added[0].id, added[1].id, added[-1].id):
    memory.erase(id)"""
    python(code, path, first[0].id)
    assert len(seen(memory)) == len(first) + 1100 + 1 - 4
    assert seen(open_memory()) == seen(memory)
    open_memory().erase_all(thread="b")
    assert len(seen(memory)) == len(seen(open_memory())) == len(first)


def test_an_interrupted_reindex_resumes(open_memory, path, seen):
    with open_memory() as named:
        records = fill(named, SEGMENT_RECORDS + 100)
    memory = open_memory(embedder=None)
    with pytest.raises(EmbedderError, match=r"'hashing'.*'none'.*reindex"):
        open_memory(embedder="none")

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reindex(path, "none", progress=interrupt)
    memory.erase(records[0].id)
    memory.remember("note meanwhile")
    before, steps = seen(memory), []
    assert reindex(path, "none", progress=lambda done, total: steps.append(done)) == len(records)
    assert 0 < steps[0] < steps[-1] == len(records)
    assert seen(memory) == seen(open_memory(embedder="none")) == before
    with pytest.raises(EmbedderError):
        open_memory(embedder="hashing")


def test_the_argument_beats_the_variable_which_beats_the_default(tmp_path, monkeypatch, seen):
    with Memory(embedder="hashing") as memory:
        memory.remember("note default")
    with monkeypatch.context() as patch:
        patch.setenv("MNEMETER_DB", str(tmp_path / "variable.db"))
        for location in (None, tmp_path / "argument.db"):
            with Memory(location, embedder="hashing") as memory:
                assert seen(memory) == []
                memory.remember("note")
    assert {file.name for file in tmp_path.iterdir()} == {"variable.db", "argument.db"}
    with Memory() as memory:
        assert seen(memory) == ["note default"]


def test_in_memory_is_private_and_shared_by_threads(seen):
    with Memory(":memory:", embedder="hashing") as memory, Memory(":memory:", embedder="hashing") as other:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(memory.remember, [f"note {n}" for n in range(20)]))
        assert (len(seen(memory)), seen(other)) == (20, [])
    with pytest.raises(StoreError, match="closed"):
        memory.list()


def test_importing_has_no_side_effects():
    code = """import os, sys, threading
sys.dont_write_bytecode = True
def watch(event, args):
    if event.startswith("socket.") or event == "os.mkdir" or (event == "open" and args[2] & os.O_CREAT):
        print(event, args)
sys.addaudithook(watch)
from mnemeter import Memory
print(threading.active_count())"""
    assert python(code) == "1\n"


def test_remember_many_adds_to_an_existing_bucket_in_memory():
    with Memory(":memory:", embedder="hashing") as memory:
        memory.remember("first")
        assert [record.text for record in memory.remember_many([{"text": "a"}, {"text": "b"}])] == ["a", "b"]
