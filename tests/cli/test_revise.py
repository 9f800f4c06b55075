def test_a_memory_is_revised_and_its_past_shown(shell):
    first = shell.json("remember", "MySQL", "--tag", "db", "--meta", "n=1")["id"]
    second = shell.json("supersede", first, "Postgres", "--reason", "migrated", "--actor", "ann")
    assert (second["tags"], second["metadata"]) == (["db"], {"n": 1})
    fork = shell.json("fork", second["id"], "-", stdin="SQLite in tests\n")["id"]
    assert shell.json("contest", fork, "--by", second["id"])["status"] == "contested"
    merged = shell.json("merge", second["id"], fork, "Both")["id"]
    assert shell.json("retract", merged)["status"] == "retracted"
    assert [one["text"] for one in shell.json("history", first)] == [
        "MySQL",
        "Postgres",
        "SQLite in tests",
        "Both",
    ]
    assert [one["reason"] for one in shell.json("audit", first)] == [None, "migrated"]
    assert (len(shell.texts()), len(shell.texts("--retired"))) == (0, 4)
    assert "already superseded" in shell.error("retract", first)


def test_a_forgotten_text_is_not_taken_from_the_ids(shell):
    ids = [shell.json("remember", text)["id"] for text in "ab"]
    assert "looks like an id" in shell.error("merge", *ids)
    assert "new text" in shell.error("supersede", ids[0])
