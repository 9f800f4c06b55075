import json
from datetime import datetime

import pytest

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Où est le café?", "at": "2024-03-15T09:30:00Z"},
    {"role": "assistant", "content": "Next to the station.", "at": "2024-03-15T09:31:00Z"},
]
CHAT_TEXTS = ["Next to the station.", "Où est le café?"]
JSONL = "\r\n\r\n".join(json.dumps(message, ensure_ascii=False) for message in CHAT)


def test_remember_recall_get_erase_with_the_default_model(shell, monkeypatch):
    monkeypatch.delenv("MNEMETER_EMBEDDER")
    wanted = shell("remember", "The shop runs on Postgres.").stdout.strip()
    shell("remember", stdin="Lunch is at noon.\n")
    (line,) = shell("recall", "which database do we use?", "-k", "1").stdout.splitlines()
    assert wanted in line and line.endswith("The shop runs on Postgres.")
    assert shell("get", wanted).stdout.endswith("\nThe shop runs on Postgres.\n")
    assert shell("erase", wanted, wanted).stdout == "Erased 1 memory.\n"
    assert shell.texts() == ["Lunch is at noon."]
    assert wanted in shell.error("get", wanted)


@pytest.mark.parametrize("option", ["--tenant", "--user", "--agent", "--project"])
def test_scope_options_keep_records_apart(shell, option):
    record_id = shell("remember", "tea", option, "a").stdout.strip()
    assert shell.texts(option, "a") == ["tea"]
    assert shell.texts(option, "b") == shell.texts() == []
    assert shell.json("recall", "tea", option, "b") == []
    shell.error("erase", record_id, option, "b")
    shell.error("list", option, "")


def test_all_projects_reads_and_cannot_write(shell):
    for project in "ab":
        shell("remember", project, "--project", project)
    assert shell.texts("--all-projects") == ["a", "b"]
    shell.error("remember", "c", "--all-projects")
    assert "not both" in shell.error("list", "--all-projects", "--project", "a")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--tag", "hot"], ["tea one"]),
        (["--type", "episodic"], ["tea two"]),
        (["--where", "rank>=2"], ["tea two"]),
        (["--where", "rank=1", "--where", "rank=2"], ["tea one", "tea two"]),
        (["--where", "rank>=1", "--where", "rank<=1"], ["tea one"]),
        (["--until", "2024-03-15"], ["tea one"]),
        (["--since", "16 March 2024"], ["tea two"]),
        (["--since", "2024-03-16", "--timezone", "Asia/Tokyo"], ["tea one", "tea two"]),
        (["--max-sensitivity", "low"], ["tea one"]),
    ],
)
def test_list_and_recall_take_the_same_filters(shell, options, expected):
    shell("remember", "tea one", "--tag", "hot", "--meta", "rank=1", "--at", "2024-03-15 20:00")
    shell("remember", "tea two", "--type", "episodic", "--meta", "rank=2", "--sensitivity", "high")
    assert shell.texts(*options) == expected
    assert sorted(hit["text"] for hit in shell.json("recall", "tea", *options)) == expected


def test_list_says_how_to_get_the_next_page(shell):
    for text in "abc":
        shell("remember", text)
    first = shell("list", "--limit", "2")
    rest = shell("list", "--limit", "2", first.stderr.split()[-1])
    assert sorted(line[-1] for line in (first.stdout + rest.stdout).splitlines()) == ["a", "b", "c"]
    assert rest.stderr == ""


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(CHAT, indent=2).encode(),
        json.dumps({"model": "any", "messages": CHAT}).encode("utf-8-sig"),
        JSONL.encode("utf-16"),
        JSONL.replace('"role"', '"Role"').encode(),
    ],
)
def test_messages_however_saved_and_however_often_sent(shell, tmp_path, content):
    (tmp_path / "chat").write_bytes(content)
    first = shell("add-messages", "chat", "--thread", "t")
    assert "Kept 2 of 3" in first.stderr
    assert shell("add-messages", "--thread", "t", stdin=content).stdout == first.stdout
    assert shell.texts("--thread", "t") == CHAT_TEXTS


@pytest.mark.parametrize("at", ["2024-03-15 10:30", "March 15, 2024 10:30", "2024-03-15T09:30Z", 1710495000])
def test_a_messages_time_is_read_in_the_stated_zone(shell, at):
    message = json.dumps({"role": "user", "content": "hi", "at": at})
    (record,) = shell.json("add-messages", "--thread", "t", "--timezone", "Europe/Paris", stdin=message)
    assert datetime.fromisoformat(record["at"]) == datetime.fromisoformat("2024-03-15T09:30Z")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no messages"),
        (JSONL + "\n{oops", "line 6"),
        (JSONL + "\n7", "Message 4"),
        (JSONL + '\n{"role": "user", "content": "x", "at": "01/02/2024"}', "Message 4"),
        (JSONL + '\n{"content": "x"}', "role"),
        (JSONL.encode("latin-1"), "Save it as UTF-8"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=range(7),
)
def test_bad_messages_store_nothing(shell, content, message):
    shell("remember", "before")
    assert message in shell.error("add-messages", "--thread", "t", stdin=content)
    assert shell.texts() == ["before"]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        (["--thread", "t"], ["general", "other agent", "other user", "shop"]),
        (["--all", "--project", "shop"], [*CHAT_TEXTS, "general", "other agent", "other user"]),
        (["--all"], ["other agent", "other user"]),
        (["--whole-user"], ["other user"]),
    ],
)
def test_erase_takes_what_was_named_and_no_more(shell, options, left):
    shell("add-messages", "--thread", "t", "--user", "u1", stdin=JSONL)
    shell("remember", "general", "--user", "u1")
    shell("remember", "shop", "--user", "u1", "--project", "shop")
    shell("remember", "other agent", "--user", "u1", "--agent", "a")
    shell("remember", "other user", "--user", "u2")
    assert shell.json("erase", "--user", "u1", *options) == {"erased": 6 - len(left)}
    scopes = (["--user", "u1", "--all-projects"], ["--user", "u1", "--agent", "a"], ["--user", "u2"])
    assert sorted(text for scope in scopes for text in shell.texts(*scope)) == left


@pytest.mark.parametrize(
    "options",
    [
        ["--user", "u1"],
        ["--all"],
        ["--whole-user"],
        ["--user", "u1", "--thread", ""],
        ["--user", "u1", "--all", "ID"],
        ["--user", "u1", "ID", "mistyped"],
        ["--user", "u1", "--whole-user", "--project", "shop"],
    ],
)
def test_an_unclear_erase_erases_nothing(shell, options):
    shell("remember", "unscoped")
    record_id = shell("remember", "mine", "--user", "u1").stdout.strip()
    shell.error("erase", *(record_id if option == "ID" else option for option in options))
    assert (shell.texts(), shell.texts("--user", "u1")) == (["unscoped"], ["mine"])


def test_another_embedder_is_refused_until_reindex(shell, monkeypatch):
    shell("remember", "Ana purchased a Toyota.")
    shell("remember", "Lunch is at noon.")
    monkeypatch.delenv("MNEMETER_EMBEDDER")
    assert "reindex" in shell.error("recall", "car", "--embedder", "default")
    assert "2 of 2" in shell("reindex", "--embedder", "default").stderr
    assert shell.json("recall", "car")[0]["text"] == "Ana purchased a Toyota."


@pytest.mark.parametrize("command", [["list"], ["recall", "x"], ["get", "x"], ["erase", "x"], ["reindex"]])
def test_a_mistyped_store_is_not_created(shell, tmp_path, command):
    assert "no store at typo.db" in shell.error(*command, "--db", "typo.db")
    assert "no store at agent.db" in shell.error(*command)
    assert not list(tmp_path.iterdir())


def test_stored_text_cannot_act_on_the_terminal(shell):
    text = "tea [red]x[/red] \x1b[2J\x9b1m\nsecond line"
    record_id = shell("remember", text).stdout.strip()
    for command in (["list"], ["recall", "tea"], ["get", record_id]):
        assert r"tea [red]x[/red] \x1b[2J\x9b1m" in shell(*command).stdout
    assert len(shell("list").stdout.splitlines()) == 1
    assert shell.json("get", record_id)["text"] == text


def test_metadata_keeps_what_was_typed(shell):
    pairs = ["n=3", "ok=true", "zip=01234", "version=3.10", 'id="7"', "sum=a=b", "word=NaN"]
    record = shell.json("remember", "x", *(f"--meta={pair}" for pair in pairs))
    assert record["metadata"] == {
        "n": 3,
        "ok": True,
        "zip": "01234",
        "version": "3.10",
        "id": "7",
        "sum": "a=b",
        "word": "NaN",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["remember", " "], "text"),
        (["remember", "x", "--at", "01/02/2024"], "ambiguous"),
        (["remember", "x", "--at", "2024-10-27 02:30", "--timezone", "Europe/Paris"], "add the offset"),
        (["remember", "x", "--timezone", "Paris"], "not a time zone"),
        (["remember", "x", "--meta", "novalue"], "KEY=VALUE"),
        (["remember", "x", "--sensitivity", "secret"], "low"),
        (["remember", "x", "--embedder", "hasing"], "hashing"),
        (["remember", "x", "--db", "."], "."),
        (["recall", "x", "--where", "a!=1"], "KEY=VALUE"),
        (["recall", "x", "-k", "-1"], "k"),
        (["list", "--cursor", "nonsense"], "cursor"),
        (["add-messages", "missing.json", "--thread", "t"], "missing.json"),
    ],
)
def test_bad_input_gets_one_message(shell, arguments, message):
    shell("remember", "before")
    (line,) = shell.error(*arguments).splitlines()
    assert line.startswith("Error: ") and message in line
