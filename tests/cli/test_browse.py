import json


def test_users_threads_and_metrics_of_a_store_with_no_default_user(shell):
    turns = json.dumps([{"role": "user", "content": text} for text in ("first", "second")])
    shell("add-messages", "--thread", "t1", "--user", "ada", stdin=turns)
    shell("remember", "a note", "--user", "bob", "--agent", "bot", "--project", "shop")
    lines = [line.split()[2:] for line in shell("users").stdout.splitlines()]
    assert lines == [["2", "ada"], ["1", "bob", "agents:", "bot"]]
    assert shell("threads", "--user", "ada").stdout.split()[2:] == ["2", "t1", "first"]
    for order, texts in (([], ["first", "second"]), (["--latest-first"], ["second", "first"])):
        assert shell("list", "--user", "ada", "--thread", "t1", *order).stdout.split()[4::5] == texts
    assert shell.json("metrics")["total_records"] == 3
    assert shell.json("metrics", "--user", "ada")["total_records"] == 2
    assert "--tenant" in shell("metrics", "--tenant", "acme").stderr


def test_annotate(shell):
    id = shell.json("remember", "a note", "--tag", "a", "--meta", "x=1")["id"]
    record = shell.json("annotate", id, "--tag", "b", "--untag", "a", "--meta", "y=2", "--unset", "x")
    assert (record["id"], record["tags"], record["metadata"]) == (id, ["b"], {"y": 2})
    assert "--untag" in shell.error("annotate", id)
