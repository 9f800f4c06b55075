import json
import math
import tempfile

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app
from mnemeter.evaluation.checks import SUITES
from mnemeter.evaluation.checks.suites import recall
from mnemeter.evaluation.report import provenance


@pytest.fixture
def check(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(build_app(), ["check", "--output-dir", str(tmp_path / "out"), *arguments])
        path = tmp_path / "out" / "report.json"
        return result, json.loads(path.read_text(), parse_constant=pytest.fail) if path.exists() else None

    return run


def test_every_suite_passes_and_leaves_only_the_report(check, tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMETER_DB", str(tmp_path / "mine.db"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result, report = check()
    assert result.exit_code == 0, result.output
    assert report["passed"] is True
    assert list(report["suites"]) == list(SUITES)
    assert result.stdout.count("\n  ok ") == report["observations"]
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "report.json"]


def test_named_suites_run_once_each(check, monkeypatch):
    monkeypatch.setattr(provenance, "own_revision", lambda: "abc123")
    result, report = check("Recall,plan", "recall", "--json", "--embedder", "none")
    assert json.loads(result.stdout) == report
    assert list(report["suites"]) == ["recall", "plan"]
    assert report["configuration"]["source_revision"] == "abc123"
    assert report["configuration"]["embedder"] == "none"


def test_errors_and_silence_fail_and_later_scenarios_still_run(check, monkeypatch):
    def crashes(probe):
        probe.near("before the crash", math.nan, 1)
        raise KeyError("boom")

    def silent(probe):
        pass

    def fine(probe):
        probe.equal("the store is empty", len(probe.memory.list()), 0)
        probe.sections.update(extra={"n": 1}, passed=True)

    monkeypatch.setattr(recall, "SCENARIOS", (crashes, silent, fine))
    result, report = check("recall")
    assert (result.exit_code, report["passed"], report["extra"]) == (1, False, {"n": 1})
    assert [one["passed"] for one in report["suites"]["recall"]["observations"]] == [
        False,
        False,
        False,
        True,
    ]
    assert "KeyError: 'boom'" in result.stdout


def test_an_engine_that_cannot_write_fails_with_a_report(check, monkeypatch):
    monkeypatch.setattr("mnemeter.write.remembering.remember", None)
    result, report = check("recall")
    assert (result.exit_code, report["passed"], report["failures"]) == (1, False, 2)


def test_an_interrupted_run_leaves_no_earlier_pass(check, monkeypatch):
    def interrupted(probe):
        raise KeyboardInterrupt

    assert check("recall")[1]["passed"] is True
    monkeypatch.setattr(recall, "SCENARIOS", (interrupted,))
    result, report = check("recall")
    assert (result.exit_code, report["passed"]) == (130, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["decya"], "Choose from typed"), ([""], "No suite"), (["--embedder", "nonsense"], "No embedder")],
)
def test_bad_input_exits_2(check, arguments, message):
    result, report = check(*arguments)
    assert (result.exit_code, report) == (2, None)
    assert message in result.stderr


def test_an_unwritable_folder_exits_2_before_any_suite(check, tmp_path):
    (tmp_path / "out").write_text("a file")
    result, _ = check()
    assert (result.exit_code, result.stdout) == (2, "")


def test_help_names_every_suite(check):
    text = check("--help")[0].stdout
    assert [name for name in SUITES if name not in text] == []
