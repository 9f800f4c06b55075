"""Following one store over time, from its file or through its server."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

THINGS = ["parcel", "refund", "courier", "invoice", "garden", "bicycle", "landlord", "server"]


def run(line, code=0, stdin=None):
    result = CliRunner().invoke(build_app(), line.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def score(options="", code=0, gold="gold.json", db="live.db"):
    return json.loads(run(f"eval {gold} --db {db} --system mnemeter -k 1 --json {options}", code).stdout)


def save(rows):
    Path("gold.json").write_text(json.dumps(rows))


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MNEMETER_EMBEDDER", "hashing")
    with Memory("live.db") as memory:
        yield memory


@pytest.fixture
def rows(live):
    ids = [live.remember(f"The {thing} is kept in room {n}.").id for n, thing in enumerate(THINGS)]
    rows = [
        {"query": f"Where is the {a} kept?", "should_return": [b]} for a, b in zip(THINGS, ids, strict=True)
    ]
    save(rows)
    return rows


def overlap(report):
    check = report["gate"]["checks"][0]
    return [check[name] for name in ("shared", "new", "relabelled", "gone", "weak")]


@pytest.mark.parametrize("baseline", ["", "--no-text", "without hashes"])
def test_a_baseline_survives_new_memories_and_a_reordered_list(live, rows, baseline):
    rows[0]["query"] = "Where is the refund kept, then?"  # a miss, so that pairing by position would show
    save(rows)
    old = score("--output-dir old " + baseline.replace("without hashes", ""))
    if baseline == "without hashes":
        for row in old["systems"]["mnemeter"]["questions"].values():
            del row["query_hash"]
        Path("old/report.json").write_text(json.dumps(old))
    save([{"query": "Who brews tea?", "should_return": [live.remember("Zoë brews tea.").id]}, *rows[::-1]])
    report = score("--baseline old")
    assert overlap(report) == [8, 1, 0, 0, False]
    assert "memories: 8, now 9" in report["gate"]["lines"][0]
    assert "0 worse, 0 better" in report["gate"]["lines"][1]


def test_memories_that_crowd_out_the_answers_fail_the_gate(live, rows):
    score("--output-dir old")
    for thing in THINGS:
        live.remember(f"Where the {thing} is kept: the {thing} is kept where the {thing} is kept.")
    assert score("--baseline old", code=1)["gate"]["checks"][1]["difference"] < -0.1


def test_questions_that_leave_the_comparison_are_counted(live, rows):
    score("--output-dir old")
    live.erase(rows[0]["should_return"][0])
    rows[1]["should_return"] += rows[2]["should_return"]
    rows[3]["max_sensitivity"] = "low"
    save(rows)
    assert overlap(score("--baseline old")) == [5, 1, 1, 2, True]
    save([{**row, "query": f"{row['query']} Now?"} for row in rows])
    assert "other data" in run("eval gold.json --db live.db -k 1 --baseline old", 2).stderr


def test_a_score_floor_cuts_what_recall_would_cut(live, rows):
    save([*rows, {"query": "Who is kept by bees?", "should_return": []}])
    floor = (live.recall("Who is kept by bees?")[0].score + live.recall(rows[0]["query"])[0].score) / 2
    run("freeze gold.json --db live.db -o frozen.jsonl")
    assert score()["systems"]["mnemeter"]["abstention"]["empty_when_unanswerable"] == 0
    frozen = json.loads(run(f"eval frozen.jsonl -k 1 --json --min-score {floor}").stdout)
    for report in (score(f"--min-score {floor}"), frozen):
        ours = report["systems"]["mnemeter"]
        assert (ours["abstention"]["empty_when_unanswerable"], ours["metrics"]["recall@1"]["mean"]) == (1, 1)
        assert ours["config"]["score floor"] == f"{floor:g}"
    for options in ("--min-score 2", "--min-score nan", "--min-score 0.5 --system bm25"):
        assert "--min-score" in run(f"eval frozen.jsonl {options}", 2).stderr


def test_venkais_list_is_read_and_not_run(rows):
    first, *rest = rows
    entry = {"query": first["query"], "should_return": set(first["should_return"])}
    script = (
        f"import venkai\nopen('ran', 'w')\nGOLD: list = [  # ours\n{entry},\n{str(rest)[1:]}\nprint(GOLD[0])"
    )
    Path("gold.py").write_text(script, "utf-8-sig", newline="\r\n")
    assert score(gold="gold.py")["dataset"]["sha256"] == score()["dataset"]["sha256"]
    assert not Path("ran").exists()
    assert "with --db" in run("eval gold.py", 2).stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("GOLD = [\n{'query': 'a', 'should_return': [ID]}]", "line 2 holds a name"),
        ("GOLD = load()", "one plain list"),
        ("GOLD = []\nGOLD += more", "line 2: GOLD must be"),
        ("GOLD = []\nfor x in y:\n  GOLD.append(x)", "line 3: GOLD must be"),
        ("GOLD = [...]", "is not an entry"),
        ("GOLD = [{'query': 'a'", "is not Python"),
        ("GOLD = [{'query': 'a', 'should_return': [...]}]", "should_return"),
    ],
)
def test_a_list_that_is_not_plain_data_is_refused(rows, script, message):
    Path("gold.py").write_text(script)
    assert message in run("eval gold.py --db live.db", 2).stderr


@contextmanager
def served(memory):
    with serving(create_app(memory, maintain_every=0)) as url:
        yield url


@pytest.mark.slow
def test_label_eval_and_freeze_work_through_a_server(live, rows, caplog):
    rows[0]["asked_at"] = "2024-03-01"
    live.supersede(rows[1]["should_return"][0], "The refund is kept in the safe.")
    save(rows)
    direct = score()
    with served(live) as url:
        remote = score(db=url)
        assert "ignores the asked_at of 1" in caplog.text
        assert "may rank differently" in run(f"freeze gold.json --db {url} -o frozen.jsonl").stderr
        run(f"label new.jsonl --db {url} --system mnemeter -k 1", stdin="Where is the garden kept?\n1\n\n")
    assert json.loads(Path("new.jsonl").read_text())["should_return"] == rows[4]["should_return"]
    frozen = json.loads(run("eval frozen.jsonl --system mnemeter -k 1 --json").stdout)
    for report in (remote, frozen):
        assert report["dataset"]["sha256"] == direct["dataset"]["sha256"]
        assert report["systems"]["mnemeter"]["metrics"] == direct["systems"]["mnemeter"]["metrics"]
