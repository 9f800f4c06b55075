import json
from datetime import UTC, datetime

import pytest

from mnemeter import Memory
from mnemeter.model.errors import InvalidInput, StoreError
from mnemeter.transfer.importers import json_rows, loading, sources
from mnemeter.write import remembering


def test_columns_times_and_metadata(run, held):
    run("a.csv", "Title\nNote;Date;Tags;Mood\nTea;2024-03-15 09:00;a, b;calm\n", "--timezone", "Europe/Paris")
    (note,) = held()
    assert (note.text, list(note.tags), note.metadata) == ("Tea", ["a", "b"], {"mood": "calm"})
    assert note.at == datetime(2024, 3, 15, 8, tzinfo=UTC)


def test_a_grown_chat_adds_only_its_new_rows(run, held):
    chat = "role,content\n" + "user,ok\n" * 600
    assert [run("c.csv", text)["stored"] for text in (chat, chat, chat + "user,ok\n")] == [600, 0, 1]


@pytest.mark.parametrize(("values", "changes"), [("AB", 2), ("ABA", 3), ("AAB", 2), ("ABAB", 4)])
def test_keys_do_not_flip(run, held, values, changes):
    table = "key,text\n" + "".join(f"home,{value}\n" for value in values)
    assert [run("k.csv", table)["stored"] for _ in range(2)] == [changes, 0]
    assert [note.text for note in held()] == [values[-1]]
    assert run("k.csv", table + f"home,{'B' if values[-1] == 'A' else 'A'}\n")["stored"] == 1


def test_mem0(run, held):
    fact = {"memory": "Tea", "user_id": "ana", "agent_id": "bot", "role": "user", "metadata": {"Kind": 1}}
    fact["created_at"] = "2024-03-15T01:00:00-07:00"
    dump = json.dumps({"results": [fact, {"memory": "Old", "expiration_date": "2020-01-01"}]}, indent=1)
    assert [run("m.json", dump)["stored"] for _ in range(2)] == [2, 0]
    (note,) = held(user="ana", agent="bot")
    assert (note.type, note.metadata, note.at.hour) == ("semantic", {"role": "user", "Kind": 1}, 8)


def test_markdown(run, held):
    run("n.md", "---\nby: me\n---\n# Ana\n- Tea\n- Jam\n\n```\n# a\n\nb\n```\n")
    assert [note.text for note in held()] == [
        "Ana: Jam",
        "Ana: Tea",
        "Ana: ```\n# a\n\nb\n```",
        "Ana: by: me",
    ]
    assert held()[0].metadata == {"by": "me", "source": "n.md"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,at\nfine,\nbad,01/02/2024\n"),
        ("a.md", "fine\n\nbad\0"),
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


def test_remember_many(db, held, monkeypatch):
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
    assert [note.text for note in held()] == ["B", "C"]


def test_a_fence_around_a_table_is_no_row(run, held):
    run("a.csv", '```csv\ntext\n"a\n```\nb"\n```\n')
    assert [note.text for note in held()] == ["a\n```\nb"]


@pytest.mark.parametrize(
    "cell",
    [
        "['wool', 'warp']",
        "['wool' 'warp']",
        '[""wool"", ""warp""]',
        "[wool, warp]",
        "{wool,warp}",
        "('wool', 'warp')",
    ],
)
def test_a_list_in_a_tags_cell(run, held, cell):
    run("a.csv", f'text,tags\nLoom,"{cell}"\nBare,[]\n')
    assert [note.tags for note in held()] == [(), ("wool", "warp")]


def test_a_staff_list_is_not_a_chat(run, held):
    run("a.csv", "Name,Role,Notes\nIra,Developer,Fixes looms\nJo,Dyer,\nKit,,Weekends\n")
    run("b.csv", "name,role,notes\nLee,Assistant,Orders yarn\n")
    run("c.csv", "first name,last name,role,team\nMo,Ray,Spinner,Mill\n")
    assert [(note.text, note.role) for note in held()] == [
        ("Ira (Developer): Fixes looms", None),
        ("Jo (Dyer)", None),
        ("Kit: Weekends", None),
        ("Lee (Assistant): Orders yarn", None),
        ("Mo Ray (Spinner): team: Mill", None),
    ]


def test_a_record_takes_every_field_of_remember(run, held):
    source = {"kind": "artifact", "ref": "plan.md"}
    rows = [{"text": "A", "triple": ["loom", "is", "oak"], "provenance": [source], "decay": {"floor": 0.5}}]
    run("a.json", [*rows, {"text": "B", "provenance": "a fair", "decay": "slow"}])
    first, second = held()
    assert (first.payload["object"], first.provenance, first.decay.floor) == ("oak", (source,), 0.5)
    assert second.metadata == {"provenance": "a fair", "decay": "slow"}


def test_reasoning_and_system_prompts_stay_out_of_metadata(run, held):
    reply = {"role": "assistant", "content": "Yes", "reasoning_content": "Hm"}
    run("a.json", {"system": "Be brief", "topic": "wool", "messages": [reply]})
    assert held()[0].metadata == {"topic": "wool"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", [{"colour": "red"}] * 50),
        ("a.xyz", "hello"),
        ("a.bin", b"\x89PNG\xff\xfe"),
        ("a.csv", "a,b\n1,2"),
    ],
)
def test_an_unknown_file_gets_the_list_of_formats(run, name, content):
    message = run(name, content)
    assert "chatgpt, claude-ai" in message
    assert len(message.splitlines()) < 8


def test_a_dry_run_shows_the_text_masked(run):
    key = "ghp_" + "a1B2c3" * 6
    (shown,) = run("a.txt", f"The token is {key}", "--dry-run")["preview"]
    assert shown["text"].startswith("The token is")
    assert key not in shown["text"]


def test_a_zip_past_the_limit_is_refused_unread(run, db, monkeypatch):
    monkeypatch.setattr(sources.limits, "ZIP_BYTES", 100)
    assert "over the limit of 100" in run("a.zip", {"a.txt": "x" * 101})
    assert not db.exists()
    assert run("b.zip", {"a.txt": "x", "film.mp4": "x" * 500, "../out.txt": "y"})["stored"] == 1


def test_a_damaged_zip_is_named(run, tmp_path):
    run("a.zip", {"a.txt": "wool " * 100})
    whole = (tmp_path / "a.zip").read_bytes()
    assert "damaged zip" in run("b.zip", whole[:40])
    assert "Cannot unpack" in run("c.zip", whole[:36] + b"\xff\xff" + whole[38:])


@pytest.mark.parametrize("wrapped", [False, True])
def test_large_json_streams_to_the_same_result(run, held, monkeypatch, wrapped):
    monkeypatch.setattr(sources, "_LARGE_BYTES", 0)
    monkeypatch.setattr(json_rows, "_LARGE_OBJECT", 0)
    rows = [{"text": "Wool 🧶 \\ud83d"}, {"text": "Cut \udc00"}]
    content = json.dumps({"notes": rows} if wrapped else rows)
    run("a.json", content.encode("utf-16"))
    assert [note.text for note in held()] == ["Cut ?", "Wool 🧶 \\ud83d"]
    assert "cut short" in run("b.json", content[:-3])


def test_an_import_that_stopped_resumes(run, held, monkeypatch):
    chat = [{"messages": [{"role": "user", "content": f"Row {number}"}]} for number in range(3)]
    add, calls = loading.add_messages, iter([True, False])

    def failing(*arguments, **options):
        if not next(calls):
            raise StoreError("The disk is full.")
        return add(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(loading, "add_messages", failing)
        assert "1 rows were stored" in run("a.json", chat)
    result = run("a.json", chat)
    assert (result["stored"], result["unchanged"], len(held())) == (2, 1, 3)
