"""The loop from the command line, and what becomes of it in an export or under other weights."""

import json
import logging

import pytest
from conformance.test_tuning import answered, desk

from mnemeter import Memory
from mnemeter.recall.ranking.ranker import WEIGHTS_FILE


def test_watch_label_and_tune(shell):
    id = shell("remember", "Refunds need approval.", "--user", "ada").stdout.strip()
    assert "set-recall-log" in shell("report").stdout
    shell("set-recall-log", "30")
    shell("recall", "refunds", "--user", "ada")
    shell("recall", "bees", "--user", "bo")
    shell("feedback", "refunds", "--helpful", id, "--user", "ada")
    report = shell("report").stdout
    assert "2 recalls" in report
    assert shell("report", "--all-users").stdout == report
    assert "0.00  [bo] bees" in report
    assert [one["query"] for one in shell.json("recall-log", "--all-users")["items"]] == ["bees", "refunds"]
    assert "1 helpful" in shell("labels", "--user", "ada").stdout
    assert "Too few labels" in shell("tune").stdout

    shell("export", "all.jsonl")
    shell("import", "all.jsonl", "--db", "copy.db")
    shell("set-recall-log", "30", "--db", "copy.db")
    for command in ("recall-log", "labels"):
        assert shell.json(command, "--all-users", "--db", "copy.db") == shell.json(command, "--all-users")


def test_tune_says_which_labels_it_left_out(shell):
    id = shell("remember", "Refunds need approval.").stdout.strip()
    shell("feedback", "refunds", "--helpful", id)
    assert "left out" not in shell("tune").stdout
    shell("feedback", "refunds", "--helpful", id)
    shell("feedback", "bees")
    shell("feedback", "approval", "--unhelpful", id)
    said = shell("tune").stdout
    assert "1 repeating a query" in said
    assert "2 naming no helpful memory" in said


@pytest.mark.slow
@pytest.mark.parametrize("change", ["embedder", "weights"])
def test_a_tuning_is_set_aside_with_a_notice(shell, change, tmp_path, monkeypatch, caplog):
    with Memory() as memory:
        questions = desk(memory)
        for query, turns in questions.items():
            memory.feedback(query, helpful=[turns[2].id])
        assert memory.tune().adopted
    assert "set aside" not in shell("doctor").stdout
    if change == "embedder":
        monkeypatch.delenv("MNEMETER_EMBEDDER")
        shell("reindex", "--embedder", "none")
    else:
        weights = json.loads(WEIGHTS_FILE.read_text())
        weights["models"]["keywords"]["linear"][0] += 0.01
        (tmp_path / "mine.json").write_text(json.dumps(weights))
        monkeypatch.setenv("MNEMETER_RANKER", "mine.json")
    with Memory() as memory, caplog.at_level(logging.WARNING):
        assert answered(memory, questions) < 5
        assert "set aside" in caplog.text
        assert "set aside" in shell("doctor").stdout
        assert memory.tune().adopted
        assert answered(memory, questions) > 20


@pytest.mark.parametrize("content", [None, "not json", "[]", '{"models": {"tokens": {}}}'])
def test_a_bad_weights_file_is_named(shell, content, tmp_path, monkeypatch):
    shell("remember", "Refunds need approval.")
    if content:
        (tmp_path / "mine.json").write_text(content)
    monkeypatch.setenv("MNEMETER_RANKER", "mine.json")
    assert "mine.json" in shell.error("recall", "refunds")
