import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mnemeter import Memory


def test_backup_copies_a_live_store_and_never_overwrites(shell):
    with Memory() as memory:
        memory.remember("still in the log")
        shell("backup", "copy.db")
        memory.remember("too late")
    assert Path("copy.db").stat().st_mode & 0o777 == 0o600
    assert "never overwrites" in shell.error("backup", "copy.db")
    assert shell.texts("--db", "copy.db") == ["still in the log"]


def test_backup_points_postgres_users_elsewhere(shell, postgres_url):
    assert "pg_dump" in shell.error("backup", "copy.db", "--db", postgres_url)


def test_export_to_a_file_or_a_pipe(shell):
    shell("remember", "tea")
    assert shell.json("export", "out.jsonl")["records"] == 1
    piped = subprocess.check_output([sys.executable, "-m", "mnemeter", "export", "-"])
    assert piped == Path("out.jsonl").read_bytes()


def test_doctor_shows_sources_and_hides_secrets(shell, monkeypatch):
    shell("doctor", code=1)
    assert not Path("agent.db").exists()
    shell("remember", "tea")
    monkeypatch.setenv("MNEMETER_MODEL_URL", "https://me:hunter2@models.invalid/v1?key=hunter2")
    monkeypatch.setenv("MNEMETER_MODEL_API_KEY", "hunter2")
    output = shell("doctor").stdout
    assert "agent.db  (MNEMETER_DB)" in output
    assert "models.invalid" in output
    assert "hunter2" not in output
    assert "built with the embedder" in shell("doctor", "--embedder", "none", code=1).stdout


@pytest.mark.parametrize(
    ("damage", "check", "code_after"),
    [
        ("DELETE FROM passages WHERE passage = 0", "passages", 0),
        ("UPDATE segments SET data = x'00'", "segments", 0),
        ("DELETE FROM fields", "filters", 0),
        ("INSERT INTO edges SELECT bucket, 0, 'knows', 9999, 1, 0 FROM buckets", "edges", 1),
    ],
)
def test_doctor_finds_damage_and_rebuilds_what_is_derived(shell, damage, check, code_after):
    with Memory() as memory:
        memory.remember("tea", tags=["drink"])
        memory.add_messages([{"role": "user", "content": f"turn {n}"} for n in range(1030)], thread="t")
    shell("doctor")
    with closing(sqlite3.connect("agent.db")) as connection, connection:
        connection.execute(damage)
    lines = shell("doctor", code=1).stdout.splitlines()
    assert check in [line.split()[0] for line in lines if "FAULT" in line]
    shell("doctor", "--rebuild", code=code_after)


def test_doctor_rebuilds_on_each_backend(shell, location):
    shell("remember", "tea", "--db", location)
    assert shell.json("doctor", "--rebuild", "--db", location)["healthy"]
