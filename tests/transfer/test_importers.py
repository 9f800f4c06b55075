import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.model.errors import InvalidInput
from mnemeter.write import remembering


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def run(tmp_path, db):
    def run(name, content, *options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        arguments = [str(tmp_path / name), "--db", str(db), "--embedder", "hashing", "--json", *options]
        result = CliRunner().invoke(build_app(), ["import", *arguments], catch_exceptions=False)
        return result.stderr if result.exit_code else json.loads(result.stdout)

    return run


def held(db, **scope):
    with Memory(db) as memory:
        return sorted(memory.scope(**scope).list(), key=lambda record: record.text)


def test_columns_times_and_metadata(run, db):
    run("a.csv", "Title\nNote;Date;Tags;Mood\nTea;2024-03-15 09:00;a, b;calm\n", "--timezone", "Europe/Paris")
    (note,) = held(db)
    assert (note.text, list(note.tags), note.metadata) == ("Tea", ["a", "b"], {"mood": "calm"})
    assert note.at == datetime(2024, 3, 15, 8, tzinfo=UTC)


def test_a_grown_chat_adds_only_its_new_rows(run, db):
    chat = "role,content\n" + "user,ok\n" * 600
    assert [run("c.csv", text)["stored"] for text in (chat, chat, chat + "user,ok\n")] == [600, 0, 1]


@pytest.mark.parametrize(("values", "changes"), [("AB", 2), ("ABA", 3), ("AAB", 2), ("ABAB", 4)])
def test_keys_do_not_flip(run, db, values, changes):
    table = "key,text\n" + "".join(f"home,{value}\n" for value in values)
    assert [run("k.csv", table)["stored"] for _ in range(2)] == [changes, 0]
    assert [note.text for note in held(db)] == [values[-1]]
    assert run("k.csv", table + f"home,{'B' if values[-1] == 'A' else 'A'}\n")["stored"] == 1


def test_mem0(run, db):
    fact = {"memory": "Tea", "user_id": "ana", "agent_id": "bot", "role": "user", "metadata": {"Kind": 1}}
    fact["created_at"] = "2024-03-15T01:00:00-07:00"
    dump = json.dumps({"results": [fact, {"memory": "Old", "expiration_date": "2020-01-01"}]}, indent=1)
    assert [run("m.json", dump)["stored"] for _ in range(2)] == [2, 0]
    (note,) = held(db, user="ana", agent="bot")
    assert (note.type, note.metadata, note.at.hour) == ("semantic", {"role": "user", "Kind": 1}, 8)


def test_markdown(run, db):
    run("n.md", "---\nby: me\n---\n# Ana\n- Tea\n- Jam\n\n```\n# a\n\nb\n```\n")
    assert [note.text for note in held(db)] == ["Ana: Jam", "Ana: Tea", "Ana: ```\n# a\n\nb\n```"]
    assert held(db)[0].metadata == {"by": "me", "source": "n.md"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,at\nfine,\nbad,01/02/2024\n"),
        ("a.jsonl", '{"text": "fine"}\n\n{"text": \n'),
        ("a.json", '[\n{"text": "fine"},\n{"other": 1}\n]'),
    ],
)
def test_a_bad_row_is_located_and_nothing_is_stored(run, db, name, content):
    message = run(name, content)
    assert f"{name}, line 3" in message
    assert "Nothing was stored" in message
    assert not db.exists()


def test_a_dry_run_opens_no_store(run, db):
    assert run("a.txt", "one\n\ntwo\n", "--dry-run")["notes"] == 2
    assert not db.exists()


def test_remember_many(db, monkeypatch):
    with Memory(db, embedder="hashing") as memory:
        with pytest.raises(InvalidInput, match=r"notes\[1\]"):
            memory.remember_many([{"text": "lost"}, {"text": ""}])
        notes = [{"text": "A", "key": "k"}, {"text": "B", "key": "k"}, {"text": "C"}, {"text": "C"}]
        first, _, third, fourth = memory.remember_many(notes)
        assert (first.status, third.id) == ("superseded", fourth.id)
        encoded, encode = [], remembering.encode_rows
        monkeypatch.setattr(
            remembering, "encode_rows", lambda by, rows: encoded.extend(rows) or encode(by, rows)
        )
        memory.remember_many(notes)
        assert [row.text for row in encoded] == ["A", "B"]
    assert [note.text for note in held(db)] == ["B", "C"]


def test_a_fence_around_a_table_is_no_row(run, db):
    run("a.csv", '```csv\ntext\n"a\n```\nb"\n```\n')
    assert [note.text for note in held(db)] == ["a\n```\nb"]
