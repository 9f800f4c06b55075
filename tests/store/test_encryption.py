"""Encrypted stores, and `mnemeter encrypt`."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlcipher3
from typer.testing import CliRunner

from mnemeter import InvalidInput, Memory, StoreError, reindex
from mnemeter.cli import build_app
from mnemeter.store.rekeying import rekey
from mnemeter.store.sqlite_drivers import Driver
from mnemeter.transfer.backup import backup

KEY, OTHER, PHRASE = "a1" * 32, "b2" * 32, 'it\'s a "pâss" phrase'
SECRET = "the door code is swordfish"
# Dies at the nth call that it makes into SQLCipher or the file system, once it holds the lock.
KILLED = """
import os, pathlib, sys
from mnemeter.store import rekeying
path, key, new_key = sys.argv[1:]
def die(frame, event, called):
    global left
    if event == "c_call" and called.__name__ in ("execute", "executescript", "replace", "fsync"):
        if (left := left - 1) < 0:
            os._exit(9)
replace = rekeying._replace
rekeying._replace = lambda *arguments: (sys.setprofile(die), replace(*arguments), sys.setprofile(None))
for left in range(100):
    if not os.fork():
        rekeying.rekey(pathlib.Path(path), key or None, new_key or None)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    if not sys.stdin.readline():
        break
"""
HOLDING = """
import sys, sqlcipher3
connection = sqlcipher3.connect(sys.argv[1])
print(connection.execute("SELECT count(*) FROM records").fetchall(), flush=True)
sys.stdin.read()
"""


def fill(path, key):
    with Memory(path, embedder="hashing", encryption_key=key) as memory:
        memory.remember(SECRET)


def texts(path, key):
    with Memory(path, encryption_key=key) as memory:
        return [hit.text for hit in memory.recall("door code")]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_no_file_holds_the_text(path):
    with Memory(path, embedder="hashing", encryption_key=KEY) as memory:
        memory.erase(memory.remember("swordfish again").id)
        memory.scope(user="swordfish").remember("tea")
        memory.remember(SECRET)
        assert backup(path.with_name("copy.db"), path, encryption_key=KEY) == 2
        with memory._engine.database.read() as session:
            assert session.rows("PRAGMA temp_store") == [(2,)]  # in memory
        held = files(path.parent)
    assert held["memory.db-wal"]
    assert [name for name, data in held.items() if b"swordfish" in data or b"CREATE" in data] == []
    assert reindex(path, "none", encryption_key=KEY) == 2
    assert texts(path, KEY) == texts(path.with_name("copy.db"), KEY) == [SECRET]


@pytest.mark.slow
def test_a_passphrase_opens_the_store_and_its_backup_in_sqlcipher_itself(path):
    with ThreadPoolExecutor(3) as threads:  # each would choose a salt of its own
        list(threads.map(fill, [path] * 3, [PHRASE] * 3))
    backup(path.with_name("copy.db"), path, encryption_key=PHRASE)
    for file in (path, path.with_name("copy.db")):
        with closing(sqlcipher3.connect(str(file))) as connection:
            connection.execute("PRAGMA key = 'it''s a \"pâss\" phrase'")
            assert connection.execute("SELECT text FROM records").fetchall() == [(SECRET,)]


@pytest.mark.parametrize(
    ("key", "wrong", "words"),
    [(KEY, OTHER, "does not open"), (KEY, None, "is encrypted"), (None, KEY, "mnemeter encrypt")],
)
def test_a_wrong_or_missing_key_changes_nothing(path, key, wrong, words, capfd):
    fill(path, key)
    before = files(path.parent)
    with pytest.raises(StoreError, match=words):
        Memory(path, encryption_key=wrong)
    assert (files(path.parent), capfd.readouterr().err) == (before, "")
    with Memory(path, encryption_key=key) as memory:
        memory.remember("tea")
        with pytest.raises(StoreError, match=words):
            Memory(path, encryption_key=wrong)
        crashed = files(path.parent)
    for name, data in crashed.items():
        path.with_name(name).write_bytes(data)
    with pytest.raises(StoreError, match=words):
        Memory(path, encryption_key=wrong)
    assert files(path.parent) | {"memory.db-shm": b""} == crashed | {"memory.db-shm": b""}


def test_a_key_that_would_protect_nothing_is_refused(path, monkeypatch):
    for location, key in ((path, ""), (path, b"k"), ("postgresql:///db", KEY), ("http://127.0.0.1", KEY)):
        with pytest.raises(InvalidInput, match="encryption"):
            Memory(location, encryption_key=key)
    monkeypatch.setitem(sys.modules, "sqlcipher3", None)
    with pytest.raises(StoreError, match=r"mnemeter\[encryption\]"):
        Memory(path, encryption_key=KEY)
    monkeypatch.setenv("MNEMETER_ENCRYPTION_KEY", "")
    with pytest.raises(InvalidInput, match="MNEMETER_ENCRYPTION_KEY"):
        Memory(path)
    assert not path.exists()


@pytest.mark.slow
def test_one_command_encrypts_changes_the_key_and_decrypts(path):
    app = build_app()

    def run(*words, key=None, new=None, code=0):
        keys = {"MNEMETER_ENCRYPTION_KEY": key, "MNEMETER_NEW_ENCRYPTION_KEY": new}
        result = CliRunner().invoke(app, [*words, "--db", str(path)], env=keys, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    fill(path, None)
    path.chmod(0o640)
    assert "MNEMETER_ENCRYPTION_KEY" in run("encrypt", code=2)
    assert "now encrypted" in run("encrypt", key=KEY)
    assert not any(b"swordfish" in data for data in files(path.parent).values())
    path.with_suffix(".db.rekeying").write_text("left by a killed decryption")
    assert "already" in run("encrypt", key=KEY)
    assert list(files(path.parent)) == [path.name]
    assert "does not open" in run("encrypt", "--off", key=OTHER, code=2)
    run("encrypt", key=KEY, new=PHRASE)
    assert "does not open" in run("list", key=KEY, code=2)
    assert PHRASE not in run("doctor", key=PHRASE)
    run("encrypt", "--off", key=PHRASE)
    assert (texts(path, None), path.stat().st_mode & 0o777) == ([SECRET], 0o640)
    assert list(files(path.parent)) == [path.name]


@pytest.mark.slow
def test_a_store_in_use_is_not_rewritten(path):
    fill(path, None)
    with Memory(path), pytest.raises(StoreError, match="in use"):
        rekey(path, None, KEY)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDING, path], **pipes) as other:
        assert other.stdout.readline()
        with pytest.raises(StoreError, match="in use"):
            rekey(path, None, KEY)
    assert texts(path, None) == [SECRET]


def test_a_connection_that_waited_for_the_rewrite_does_not_use_the_old_file(path, monkeypatch):
    fill(path, None)
    connect = Driver.connect

    def overtaken(*arguments, **options):
        connection = connect(*arguments, **options)
        shutil.copy(path, path.with_name("new")).replace(path)
        return connection

    monkeypatch.setattr(Driver, "connect", overtaken)
    with pytest.raises(StoreError, match="replaced"):
        Memory(path)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "new_key"), [(None, KEY), (KEY, None)], ids=["encrypt", "decrypt"])
def test_a_run_killed_at_any_step_loses_nothing_and_can_be_repeated(path, key, new_key):
    fill(path, key)
    command, outcomes = [sys.executable, "-c", KILLED, path, key or "", new_key or ""], set()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as killer:
        while (status := int(killer.stdout.readline())) == 9:
            outcomes.add(rekey(path, key, new_key))
            assert texts(path, new_key) == [SECRET]
            assert list(files(path.parent)) == [path.name]
            rekey(path, new_key, key)
            killer.stdin.write(b"\n")
    assert (status, outcomes) == (0, {True, False})
