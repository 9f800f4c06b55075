import hashlib
import json
import subprocess
import sys
from pathlib import Path

import ir_measures
import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app

MNEMETER = Path(sys.executable).with_name("mnemeter")


@pytest.fixture
def run_eval(tmp_path):
    def run(*arguments):
        command = [MNEMETER, "eval", "--embedder", "hashing", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    return run


def read_report(folder):
    return json.loads((folder / "report.json").read_text())


def test_with_no_arguments_every_system_runs_and_another_scorer_agrees(run_eval, tmp_path):
    done = run_eval()

    assert done.returncode == 0, done.stderr
    folder = tmp_path / "mnemeter-report"
    systems = read_report(folder)["systems"]
    assert list(systems) == ["mnemeter", "bm25", "vector", "recency", "everything"]
    assert systems.pop("everything")["metrics"]["recall@5"]["mean"] == 1
    qrels = list(ir_measures.read_trec_qrels(str(folder / "qrels.trec")))
    for name, system in systems.items():
        run = list(ir_measures.read_trec_run(str(folder / "runs" / f"{name}.trec")))
        assert f"{system['metrics']['recall@10']['mean']:.3f}" in done.stdout
        for ours, theirs in {
            "recall@10": "R@10",
            "precision@5": "P@5",
            "mrr@5": "RR@5",
            "ndcg@10": "nDCG@10",
        }.items():
            measure = ir_measures.parse_measure(theirs)
            expected = ir_measures.calc_aggregate([measure], qrels, run)[measure]
            assert system["metrics"][ours]["mean"] == pytest.approx(expected)


def test_json_output_is_the_report_and_names_the_data(run_eval, write_jsonl, shop_rows, tmp_path):
    path = write_jsonl(*shop_rows)

    done = run_eval(path, "--system", "bm25", "-k", "3,1", "--output-dir", "a/b", "--json")

    report = read_report(tmp_path / "a/b")
    assert json.loads(done.stdout) == report
    assert report["dataset"]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert report["systems"]["bm25"]["metrics"]["recall@1"].items() >= {"mean": 1, "n": 2}.items()
    assert report["systems"]["bm25"]["questions"]["q 1"]["returned"] == ["new db", "old db"]
    assert (tmp_path / "a/b/qrels.trec").read_text() == "q%201 0 new%20db 1\nq2 0 refunds 1\n"


def test_text_from_the_data_stays_text(run_eval, write_jsonl, shop_rows, tmp_path):
    shop_rows[0]["name"] = "[/bold]<b>shop\x1b[2J"

    done = run_eval(write_jsonl(*shop_rows), "--system", "recency")

    assert r"[/bold]<b>shop\x1b[2J" in done.stdout
    page = (tmp_path / "mnemeter-report/report.html").read_text("utf-8")
    assert "&lt;b&gt;shop" in page
    assert [markup for markup in ("<b>", "src=", "href=") if markup in page] == []


def test_a_failing_system_exits_2_and_the_others_are_reported(run_eval, write_jsonl, shop_rows, tmp_path):
    path, folder = write_jsonl(*shop_rows), tmp_path / "mnemeter-report"
    assert run_eval(path, "--system", "vector").returncode == 0
    (tmp_path / "no-model").mkdir()

    done = run_eval(path, "--system", "vector", "--system", "bm25", "--embedder", tmp_path / "no-model")

    assert done.returncode == 2
    assert "vector failed: EmbedderError" in done.stderr
    assert "metrics" not in read_report(folder)["systems"]["vector"]
    assert "vector failed" in (folder / "report.html").read_text("utf-8")
    assert [file.name for file in (folder / "runs").iterdir()] == ["bm25.trec"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json"], "Cannot read"),
        (["data.jsonl", "-k", "five"], "whole numbers"),
        (["data.jsonl", "-k", "0"], "from 1 to"),
        (["data.jsonl", "--system", "bm52"], "Choose from"),
        (["data.jsonl", "--system", "vector", "--embedder", "none"], "no vectors"),
        (["data.jsonl", "--output-dir", "data.jsonl"], "Cannot write"),
    ],
)
def test_bad_input_exits_2_with_a_message(run_eval, write_jsonl, shop_rows, arguments, message):
    write_jsonl(*shop_rows)
    done = run_eval(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in " ".join(done.stderr.split())


def test_the_terminal_shows_intervals_and_the_report_no_meaningless_speeds(tmp_path, write_jsonl, shop_rows):
    options = ["--system", "bm25", "--system", "recency", "-k", "1", "--output-dir", str(tmp_path)]
    result = CliRunner().invoke(build_app(), ["eval", str(write_jsonl(*shop_rows)), *options])
    systems = json.loads((tmp_path / "report.json").read_text())["systems"]

    assert "{low:.3f}–{high:.3f}".format_map(systems["bm25"]["metrics"]["recall@1"]) in result.stdout
    assert systems["bm25"]["timings"]["items_per_second"] > 0
    assert set(systems["recency"]["timings"].values()) == {None}
