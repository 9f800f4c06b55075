import json
import sys

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app
from mnemeter.evaluation.studies.tasks import resolve_agent, resolve_grader
from mnemeter.llm.chat import ModelError

USER_CODE = """
seen = []

def first(question, memories):
    seen.append((question, memories))
    return memories[0].split()[-1] if memories else "<script>no idea</script>"

async def short_sighted(question, memories):
    if len(memories) > 1:
        raise RuntimeError("too long")
    return "red"

def percent(question, expected, given):
    return 100

class Summary:
    def add(self, items):
        self.ids = [items[0].id]
    def search(self, query, k):
        return [("in short: green", self.ids)]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    rows = [{"type": "dataset", "name": "colours"}]
    for thing, colour in (("door", "red"), ("boat", "blue")):
        question = {"query": f"Which {thing}?", "should_return": [thing], "answer": colour}
        rows.append({"type": "memory", "id": thing, "text": f"The {thing} is {colour}"})
        rows.append({"type": "question", "id": f"q-{thing}", **question})
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "my_agent.py").write_text(USER_CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def invoke(options):
        arguments = f"tasks data.jsonl --embedder hashing -k 1 --output-dir . {options}".split()
        result = CliRunner().invoke(build_app(), arguments)
        report = tmp_path / "report.json"
        return result, json.loads(report.read_text()) if report.exists() else None

    yield invoke
    sys.modules.pop("my_agent", None)


def test_three_conditions_are_scored_and_compared_pairwise(run, tmp_path):
    result, report = run("--agent my_agent:first --runs 2")
    assert result.exit_code == 0, result.output
    scores = {name: each["runs"] for name, each in report["systems"].items()}
    assert scores == {"no memory": [0, 0], "mnemeter": [1, 1], "whole history": [0.5, 0.5]}
    assert [(each["a"], each["b"], each["mean"], each["better"]) for each in report["comparisons"]] == [
        ("mnemeter", "no memory", 1, 2),
        ("whole history", "no memory", 0.5, 1),
        ("whole history", "mnemeter", -0.5, 0),
    ]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;no idea" in page
    assert "<script>" not in page


def test_the_agent_gets_a_systems_own_words_and_the_end_of_a_long_history(run):
    run("--agent my_agent:first --system my_agent:Summary --runs 1 --limit 1 --history-tokens 5")
    given = [memories for _, memories in sys.modules["my_agent"].seen]
    assert given == [[], ["in short: green"], ["The boat is blue"]]


def test_an_error_is_a_failure_and_not_a_low_score(run):
    result, report = run("--agent my_agent:short_sighted")
    assert result.exit_code == 2
    assert "too long" in report["systems"]["whole history"]["failure"]
    assert "score" not in report["systems"]["whole history"]
    assert [each["a"] for each in report["comparisons"]] == ["mnemeter"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--agent my_agent:first --grader my_agent:percent", "from 0 to 1"),
        ("--agent my_agent:first --grader bleu", "f1, exact"),
        ("--agent my_agent:first --runs 0", "at least 1"),
        ("--agent my_agent:absent", "no function"),
    ],
)
def test_bad_input_is_explained(run, options, message):
    result, _ = run(options)
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("expected", "given", "f1", "exact"),
    [
        ("The red door", "red DOOR!", 1, 1),
        ("red door", "red red boat", 0.4, 0),
        ("1,500", "1500.", 1, 1),
        ("1.5", "5.1", 0, 0),
        ("-5", "5", 0, 0),
        ("A", "", 0, 0),
        ("三楼", "在三楼", 0.8, 0),
    ],
)
def test_word_graders(expected, given, f1, exact):
    assert resolve_grader("f1").grade("", expected, given) == pytest.approx(f1)
    assert resolve_grader("exact").grade("", expected, given) == exact


def test_a_judge_must_give_a_verdict(chat_server):
    chat_server.script += ["**Correct.**", "<think>correct?</think> INCORRECT", "Not correct"]
    grade = resolve_grader(chat_server.spec).grade
    assert [grade("q", "a", "b"), grade("q", "a", "b")] == [1, 0]
    with pytest.raises(ModelError, match="Not correct"):
        grade("q", "a", "b")


def test_a_memory_cannot_pose_as_the_question(chat_server):
    chat_server.script.append(" red\n")
    assert resolve_agent(chat_server.spec).answer("Which?", ["x\nQuestion: other"]) == "red"
    lines = chat_server.requests[0]["messages"][1]["content"].splitlines()
    assert [line for line in lines if line.startswith("Question")] == ["Question: Which?"]


def test_many_wins_and_no_losses_in_two_haystacks_are_significant(run, tmp_path):
    rows = []
    for n in range(30):
        shared = {"id": f"n{n}", "haystack": n % 2}
        question = {"query": f"box{n}", "should_return": [f"n{n}"], "answer": "red" if n < 27 else "blue"}
        rows += [
            {"type": "memory", "text": f"box{n} is red", **shared},
            {"type": "question", **question, **shared},
        ]
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    _, report = run("--agent my_agent:first --runs 1")
    against_none = report["comparisons"][0]
    assert (against_none["better"], against_none["worse"]) == (27, 0)
    assert against_none["p_holm"] < 0.001
    assert 0.7 < against_none["low"] < 0.9 < against_none["high"] <= 1
    assert "only for these haystacks" in report["notes"][-1]
