import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from mnemeter.evaluation import SystemSpec, evaluate, load_dataset, resolve_systems, write_report
from mnemeter.evaluation.run.checkpoints import Checkpoints
from mnemeter.evaluation.studies.drift import measure_drift
from mnemeter.model.errors import InvalidInput


class InOrder:
    def add(self, items):
        self.ids = [item.id for item in items]

    def search(self, query, k):
        return self.ids[:k]


@pytest.fixture
def long_set(write_jsonl):
    """Sixty items of 100 tokens. The evidence ends at 200, 900 and 5,000 tokens."""
    memories = [{"type": "memory", "id": f"m{n}", "text": f"{n:0400}"} for n in range(1, 61)]
    question = {"type": "question", "id": "q", "query": "x", "should_return": ["m2", "m9", "m50"]}
    return load_dataset(write_jsonl(*memories, question))


@pytest.fixture
def three_haystacks(write_jsonl):
    memory = {"type": "memory", "id": "m", "text": "x"}
    question = {"type": "question", "query": "x", "should_return": ["m"]}
    rows = [{**memory, "haystack": n} for n in "abc"] + [{**question, "id": n, "haystack": n} for n in "abc"]
    return write_jsonl(*rows, {**question, "id": "none", "haystack": "a", "should_return": []})


def run(dataset, make, **options):
    return evaluate(dataset, [SystemSpec("mine", make)], ks=[2], **options).systems["mine"]


def command(folder, *arguments):
    script = Path(sys.executable).with_name("mnemeter")
    return subprocess.run([script, "eval", *arguments], cwd=folder, capture_output=True, text=True)


def test_the_documented_adapter_runs_from_the_working_folder(tmp_path, write_jsonl, shop_rows):
    page = (Path(__file__).parents[3] / "docs/adapters.md").read_text("utf-8")
    adapter = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "overlap.py").write_text(adapter + "print('chatter')")
    done = command(tmp_path, write_jsonl(*shop_rows), "--system", "overlap:Overlap", "-k", "1", "--json")

    assert len(adapter.splitlines()) < 20
    assert json.loads(done.stdout)["systems"]["overlap:Overlap"]["metrics"]["recall@1"]["mean"] == 1


@pytest.mark.parametrize(("minimum", "code"), [("recall@2=0.5", 0), ("recall@2=0.6", 1)])
def test_the_gate_sets_the_exit_code(tmp_path, write_jsonl, shop_rows, minimum, code):
    (tmp_path / "old.trec").write_text("q2 Q0 refunds 1 1 old\n")
    done = command(tmp_path, write_jsonl(*shop_rows), "--system", "old.trec", "-k", "2", "--min", minimum)
    assert done.returncode == code, done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent:X", "Cannot import"), ("json:X", "has no"), ("json:JSONDecoder", "needs the methods")],
)
def test_a_wrong_class_is_explained(name, message, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with pytest.raises(InvalidInput, match=message):
        resolve_systems([name])


def test_an_adapter_that_exits_is_a_failure(long_set):
    assert run(long_set, lambda: sys.exit(0)).failure.startswith("SystemExit")


def test_budgets_look_deeper_without_changing_the_scored_ranking(long_set):
    retrieval = run(long_set, InOrder).scored[0].retrieval
    assert retrieval.ranking == ("m1", "m2")
    assert retrieval.budget_recall == {250: 1 / 3, 500: 1 / 3, 1000: 2 / 3, 2000: 2 / 3, 4000: 2 / 3}


@pytest.mark.parametrize(
    "cite",
    [
        lambda ids: [("a summary", ids)],
        lambda ids: [{"text": "a summary", "sources": ids}],
        lambda ids: [("", [item_id]) for item_id in ids],
    ],
)
def test_citing_everything_earns_no_more_than_returning_it(long_set, cite):
    class Citing(InOrder):
        def search(self, query, k):
            return cite(self.ids)

    citing, plain = run(long_set, Citing), run(long_set, InOrder)
    assert (citing.rewrites, plain.rewrites) == (True, False)
    assert citing.metrics == plain.metrics
    assert citing.scored[0].retrieval.budget_recall == plain.scored[0].retrieval.budget_recall


def test_long_rewritten_text_is_charged_in_full(long_set):
    class Wordy(InOrder):
        def search(self, query, k):
            return [("x" * 2400, [self.ids[1]])]

    retrieval = run(long_set, Wordy).scored[0].retrieval
    assert (retrieval.tokens, retrieval.budget_recall[500], retrieval.budget_recall[1000]) == (
        (600,),
        0,
        1 / 3,
    )


def test_each_run_has_its_own_means(long_set):
    class Silent(InOrder):
        def search(self, query, k):
            return []

    systems = iter([InOrder(), Silent()])
    result = run(long_set, lambda: next(systems), runs=2)
    assert [means["recall@2"] for means in result.runs] == [1 / 3, 0]
    assert result.metrics["recall@2"].mean == 1 / 3


def test_variants_and_top_scores(write_jsonl, shop_rows):
    specs = resolve_systems(["mnemeter:hashing", "vector:hashing"], embedder="none")
    ours, vector = evaluate(load_dataset(write_jsonl(*shop_rows)), specs).systems.values()
    assert ours.spec.config == vector.spec.config
    assert ours.scored[0].retrieval.top_score > ours.unanswerable[0].top_score
    assert vector.unanswerable[0].top_score is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_written_run_file_scores_the_same(tmp_path, write_jsonl, shop_rows, encoding):
    data = load_dataset(write_jsonl(*shop_rows))
    first = evaluate(data, resolve_systems(["bm25"]))
    write_report(first, tmp_path)
    lines = (tmp_path / "runs/bm25.trec").read_text().splitlines()
    (tmp_path / "copy").write_bytes("\r\n\r\n".join(reversed(lines)).encode(encoding))
    (again,) = evaluate(data, resolve_systems([f"trec:{tmp_path}/copy"])).systems.values()
    assert again.metrics == first.systems["bm25"].metrics


@pytest.mark.parametrize(("line", "message"), [("q2 0 refunds 1", "line 1"), ("z Q0 a 1 1 t", "no question")])
def test_a_wrong_run_file_is_refused(tmp_path, write_jsonl, shop_rows, line, message):
    (tmp_path / "a.trec").write_text(line)
    with pytest.raises(InvalidInput, match=message):
        evaluate(load_dataset(write_jsonl(*shop_rows)), resolve_systems([f"{tmp_path}/a.trec"]))


def test_any_name_makes_one_file_in_the_runs_folder(tmp_path, long_set):
    names = ["../up", "a/b", "é" * 200, "é" * 201]
    write_report(evaluate(long_set, [SystemSpec(name, InOrder) for name in names]), tmp_path)
    assert len(list((tmp_path / "runs").iterdir())) == len(names)


@pytest.mark.parametrize(
    ("change", "ks", "made_again"),
    [({}, [2], 1), ({"source": "edited"}, [2], 3), ({"config": {"a": "b"}}, [2], 3), ({}, [3], 3)],
)
def test_resuming_reuses_only_what_still_holds(tmp_path, three_haystacks, change, ks, made_again):
    made = []

    def make():
        made.append(InOrder())
        if len(made) == 3:
            raise KeyboardInterrupt
        return made[-1]

    data, spec = load_dataset(three_haystacks), SystemSpec("mine", make, source="first")
    checkpoints = Checkpoints(tmp_path / "resume")
    with pytest.raises(KeyboardInterrupt):
        evaluate(data, [spec], ks=[2], checkpoints=checkpoints)
    resumed = evaluate(data, [replace(spec, **change)], ks=ks, checkpoints=checkpoints).systems["mine"]

    assert len(made) - 3 == made_again
    assert [row.retrieval.budget_recall[250] for row in resumed.scored] == [1, 1, 1]
    assert [reply.question.id for reply in resumed.unanswerable] == ["none"]
    assert not (tmp_path / "resume").exists()


def test_editing_a_neighbouring_module_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "lazy_adapter.py").write_text("def make():\n    import helper\n")
    sources = []
    for content in ("a = 1", "a = 1", "a = 2"):
        (tmp_path / "helper.py").write_text(content)
        sources.append(resolve_systems(["lazy_adapter:make"])[0].source)
    assert sources[0] == sources[1] != sources[2]


@pytest.mark.parametrize("reply", [("a fact", []), ("a fact", None), {"text": "a fact"}, "a fact"])
def test_text_without_source_ids_cannot_be_scored(long_set, reply):
    class Unsourced(InOrder):
        def search(self, query, k):
            return [reply]

    result = run(long_set, Unsourced)
    assert "cannot be scored" in result.failure
    assert not result.metrics
    (curve,) = measure_drift(long_set, [SystemSpec("mine", Unsourced)], queries=2).curves
    assert "cannot be scored" in curve.failure


@pytest.mark.parametrize(
    ("reply", "warning"),
    [(lambda ids: [("a", []), ("b", ids[:1])], "1 of the results"), (lambda ids: [], "returned nothing")],
)
def test_a_score_lowered_by_missing_ids_is_warned_of(long_set, tmp_path, reply, warning):
    class Patchy(InOrder):
        def search(self, query, k):
            return reply(self.ids)

    document = write_report(evaluate(long_set, [SystemSpec("mine", Patchy)]), tmp_path)
    assert warning in str(document["warnings"])
