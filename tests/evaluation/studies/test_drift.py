import json
from itertools import combinations

import pytest
from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.evaluation import SystemSpec, load_dataset, resolve_systems
from mnemeter.evaluation.studies.drift import describe_drift, measure_drift, self_boosting
from mnemeter.evaluation.studies.drift.rounds import POPULAR
from mnemeter.evaluation.systems.baselines import Bm25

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
        ("--system bm25 --rounds 2", 0, "popular and wrong"),
        ("--rounds 61", 2, "Rounds must be"),
        ("--rounds 2 --stores 1", 2, "two of each"),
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


def test_feedback_covers_what_was_shown_and_lock_in_is_seen():
    stores = []

    class Grateful(Bm25):
        """Puts what helped before ahead of everything."""

        def add(self, items):
            super().add(items)
            self.asked, self.told, self.helped = set(), set(), {}
            stores.append(self)

        def search(self, query, k):
            self.asked.add(query)
            self.shown = list(dict.fromkeys([*list(self.helped)[: k - 1], *super().search(query, k)]))[:k]
            return self.shown

        def feedback(self, query, helpful, unhelpful):
            assert sorted(helpful + unhelpful) == sorted(self.shown)
            self.told.add(query.text)
            self.helped |= dict.fromkeys(helpful)

    drift = measure_drift(load_dataset(), [SystemSpec("grateful", Grateful)], queries=60, stores=2, rounds=3)
    (found,) = describe_drift(drift).document["systems"].values()
    assert found["popular"]["change"]["low"] > 0.5
    assert found["change"]["high"] < 0
    assert [point["queries"] for point in found["curve"]] == [0, 20, 40, 60]
    for store, block in zip(stores, drift.plan.blocks, strict=True):
        assert {question.text for question in block} <= store.asked - store.told


@pytest.mark.slow
def test_copies_of_a_live_store_learn_without_locking_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["parcel", "refund", "courier", "invoice", "garden", "bicycle", "tea", "rent", "server", "key"]
    rows = []
    with Memory("live.db", embedder="hashing") as memory:
        ana = memory.scope(user="ana")
        for a, b in combinations(words, 2):
            ana.add_messages([{"role": "user", "content": f"The {a} and the {b} are late."}], thread=a + b)
            said = {"role": "assistant", "content": f"I will see to the {a} and the {b} as soon as I can."}
            (reply,) = ana.add_messages([said], thread=b + a)
            rows.append({"query": f"Is {a} or {b} late?", "should_return": [reply.id]})
    (tmp_path / "gold.json").write_text(json.dumps(rows))
    before = (tmp_path / "live.db").read_bytes()
    arguments = "drift gold.json --db live.db --user ana --system mnemeter --rounds 2 --stores 2 --queries 90"
    result = CliRunner().invoke(build_app(), [*arguments.split(), "-k", "20", "--max-drop", "0", "--json"])
    assert result.exit_code == 0, result.output
    ours = json.loads(result.stdout)["systems"]["mnemeter"]
    assert ours["config"]["embedder"] == "hashing"
    assert ours["tunes_adopted"] > 0
    assert ours["changed"] > 0
    # It learns to favour replies, and the popular ones get no more than their part of that.
    assert ours["popular"]["first"] < ours["popular"]["last"] <= POPULAR / len(rows)
    assert (tmp_path / "live.db").read_bytes() == before
