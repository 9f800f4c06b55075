import json
import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app
from mnemeter.evaluation.checks.context.canaries import block_tokens, present
from mnemeter.evaluation.checks.context.conditions import fixtures
from mnemeter.evaluation.checks.context.rig import ScriptedExtractor

PACKAGE = "mnemeter.evaluation.checks.context"


@pytest.fixture
def check(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(build_app(), ["check", "--output-dir", str(tmp_path), *arguments])
        path = tmp_path / "report.json"
        return result, json.loads(path.read_text()) if path.exists() else None

    return run


def failed(report):
    return [one["name"] for one in report["suites"]["context"]["observations"] if not one["passed"]]


def test_the_gateway_passes_and_the_report_holds_no_prompt(check):
    result, report = check("context")
    assert (result.exit_code, report["observations"]) == (0, 18), result.output
    threads, fact = report["scope_isolation"]["threads"], report["scope_isolation"]["project_only_fact"]
    assert min(threads["alpha"]["context_token_estimate"].values()) > 0
    assert threads["unassigned"]["context_token_estimate"]["project"] == 0
    assert threads["custom_agent"]["bucket"] == {"user": "isolation", "agent": "researcher"}
    assert (fact["scope_rejections"], fact["kept_in_project"]) == (1, True)
    assert {len(report[f"{name}_sha256"]) for name in ("runner", "fixture", "config")} == {64}
    assert report["canaries"]["count"] == 14
    assert fixtures()["question"] not in json.dumps(report)
    assert "likes" not in json.dumps(report)


@pytest.mark.parametrize(
    ("control", "failures"),
    [
        ("frozen", ["replacement: the same thread", "deletion: the same thread"]),
        (
            "leak",
            ["the alpha thread's prompt", "the beta thread's prompt", "project-only fact: beta's prompt"],
        ),
        (
            "no-gate",
            [
                f"project-only fact: {one}"
                for one in ("one scope rejection", "default memory", "beta's prompt")
            ],
        ),
    ],
)
def test_a_control_fails_for_its_own_fault_only(check, control, failures):
    result, report = check("context", "--control", control)
    assert (result.exit_code, failed(report)) == (1, failures)
    stale = [canary for case in report["invalidation"].values() for canary in case["stale"]]
    assert stale == (["BENCH-REPLACEMENT-OLD", "BENCH-DELETION-OLD"] if control == "frozen" else [])


def test_the_documented_driver_passes(check, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "context-check.md").read_text()
    (tmp_path / "documented_agent.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    result, report = check("--driver", "documented_agent:Driver")
    assert (result.exit_code, report["prompt_path"]) == (0, "documented_agent:Driver"), result.output


def test_a_failed_update_ends_its_case(check, monkeypatch):
    monkeypatch.setattr(ScriptedExtractor, "__call__", lambda *_: "Sorry, no JSON today.")
    result, report = check("context")
    assert result.exit_code == 1
    assert set(report["invalidation"]["deletion"]) == {"passed", "update_succeeded", "before"}


def test_an_agent_that_never_calls_the_model_fails(check, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.GatewayDriver.turn", lambda *_: None)
    result, report = check("context")
    assert (result.exit_code, report["scope_isolation"]) == (1, {"passed": False})
    assert "never called the model" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--control", "thawed"], "Choose from frozen"),
        (["--driver", "Driver"], "module:Class"),
        (["--driver", "json:JSONDecoder"], "lacks add_project"),
        (["--driver", "a:B", "--control", "leak"], "not both"),
        (["decay", "--control", "leak"], "context suite"),
    ],
)
def test_a_bad_driver_exits_2(check, arguments, message):
    result, report = check(*arguments)
    assert (result.exit_code, report) == (2, None)
    assert message in result.stderr


def test_history_counts_only_outside_the_blocks():
    block = "<memory>\nBENCH-A-HISTORY BENCH-A-OLD\n</memory>"
    assert present([block]) == ["BENCH-A-OLD"]
    assert present([f"Read <memory> below. BENCH-A-HISTORY {block}"]) == ["BENCH-A-HISTORY", "BENCH-A-OLD"]
    assert block_tokens([block]) == {"memory": 12, "project": 0, "documents": 0}
