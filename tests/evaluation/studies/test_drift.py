import json

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app
from mnemeter.evaluation import load_dataset, resolve_systems
from mnemeter.evaluation.studies.drift import describe_drift, measure_drift, self_boosting

TIRING = """
from mnemeter.evaluation.systems.baselines import Bm25

class Tires(Bm25):
    asked = 0
    def search(self, query, k):
        self.asked += 1
        return super().search(query, k) if self.asked < 30 else []

class Breaks(Tires):
    def search(self, query, k):
        return [super().search(query, k)[0]]
"""


def test_ours_is_flat_and_the_reference_locks_in():
    systems = [*resolve_systems(["mnemeter"], embedder="hashing"), self_boosting("default")]
    drift = measure_drift(load_dataset(), systems, queries=60, stores=3)
    ours, boosting = describe_drift(drift).document["systems"].values()
    # Some questions are missed, so a curve that depended on which ones come when would wobble.
    assert 0 < ours["first"]["mean"] < 1
    assert {point["recall"] for point in ours["curve"]} == {ours["first"]["mean"]}
    assert ours["changed"] == 0
    assert ours["curve"][-1]["queries"] >= 60
    assert boosting["change"]["high"] < 0
    everyone = {question.id for question in drift.haystack.questions}
    assert all(step.keys() == everyone for step in drift.curves[1].steps)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--system mnemeter --max-drop 0", 0, "recall@5"),
        ("--system tiring:Tires --max-drop 0.1", 1, "tiring:Tires lost"),
        ("--system tiring:Breaks", 2, "failed: IndexError"),
        ("--system bm25 --max-drop 0", 2, "does not check baselines"),
        ("--haystack absent", 2, "Choose one such as"),
        ("--stores 0", 2, "at least 1"),
    ],
)
def test_command(tmp_path, monkeypatch, options, code, message):
    (tmp_path / "tiring.py").write_text(TIRING)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    arguments = f"drift --embedder hashing --queries 60 --stores 2 --output-dir . {options}"
    result = CliRunner().invoke(build_app(), arguments.split())
    assert (result.exit_code, message in result.output) == (code, True), result.output
    if code < 2:
        assert "<svg" in (tmp_path / "report.html").read_text()
        assert json.loads((tmp_path / "report.json").read_text())["configuration"]["stores"] == 2
