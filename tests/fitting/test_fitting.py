import json
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mnemeter.cli import build_app
from mnemeter.evaluation import evaluate, load_dataset, resolve_systems, write_report
from mnemeter.fitting.training import Recipe
from mnemeter.recall.ranking.ranker import Model, shipped, using

FITTING_DATA = Path(__file__).parents[2] / "training"


def measured(dataset, folder, k=10):
    evaluation = evaluate(load_dataset(dataset), resolve_systems(["mnemeter"]), ks=[k])
    metrics = write_report(evaluation, folder)["systems"]["mnemeter"]["metrics"]
    return {name: figure["mean"] for name, figure in metrics.items()}


def test_weights_fitted_on_chats_rank_notes_that_they_never_saw(tmp_path, monkeypatch):
    monkeypatch.setattr("mnemeter.fitting.command.Recipe", partial(Recipe, members=1, steps=300))
    weights = tmp_path / "weights.json"
    result = CliRunner().invoke(
        build_app(), ["fit", str(FITTING_DATA / "chats.jsonl"), "--output", str(weights)]
    )
    assert result.exit_code == 0, result.output
    models = {
        kind: Model.from_dict(model) for kind, model in json.loads(weights.read_text())["models"].items()
    }
    with using(models):
        assert measured(FITTING_DATA / "notes.jsonl", tmp_path)["recall@10"] > 0.85


def test_the_shipped_weights_name_their_data_and_never_saw_the_bundled_set():
    hashes = {source["sha256"] for source in shipped()["fitted_on"]}
    assert {load_dataset(path).sha256 for path in FITTING_DATA.glob("*.jsonl")} <= hashes
    assert load_dataset(None).sha256 not in hashes
    assert {source["licence"] for source in shipped()["fitted_on"]} == {"MIT", "Apache-2.0"}


@pytest.mark.parametrize(
    ("path", "k", "least_recall", "least_ndcg"),
    [("membrane/recall_dataset.jsonl", 5, 1.0, 0.95), ("locomo/locomo-dev.json", 10, 0.835, 0.63)],
)
def test_recall_has_not_slipped(test_data, tmp_path, path, k, least_recall, least_ndcg):
    figures = measured(test_data / path, tmp_path, k)
    assert figures[f"recall@{k}"] >= least_recall
    assert figures[f"ndcg@{k}"] >= least_ndcg


def test_explain_shows_the_lifts(tmp_path):
    store = ["--db", str(tmp_path / "m.db")]
    for text in ("The shop runs on Postgres.", "Lunch is at noon."):
        CliRunner().invoke(build_app(), ["remember", text, *store])
    output = CliRunner().invoke(build_app(), ["recall", "which database?", "--explain", *store]).output
    assert (
        output.index("Postgres") < output.index("lifted by:") < output.index("cosine") < output.index("Lunch")
    )
