import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from mnemeter.evaluation import SystemSpec, evaluate, load_dataset, resolve_systems, write_report
from mnemeter.evaluation.gate import Gate
from mnemeter.evaluation.report.plots import line_chart
from mnemeter.model.errors import InvalidInput
from mnemeter.recall.ranking.ranker import shipped


def forgetting(count, name="mine"):
    """Finds each numbered fact but the first `count`."""

    class Lookup:
        def add(self, items):
            self.ids = {item.text: item.id for item in items[count:]}

        def search(self, query, k):
            return [self.ids[query]] if query in self.ids else []

    return SystemSpec(name, Lookup)


@pytest.fixture
def facts(write_jsonl):
    texts = {f"m{n}": f"<i>secret {n}" for n in range(60)}
    memories = [{"type": "memory", "id": id, "text": text} for id, text in texts.items()]
    questions = [
        {"type": "question", "id": f"q{id}", "query": text, "should_return": [id], "category": f"c{len(id)}"}
        for id, text in reversed(texts.items())
    ]
    return load_dataset(write_jsonl(*memories, *questions))


@pytest.fixture
def report(facts, tmp_path):
    def run(*systems, data=facts, ks=(5,), folder="new", **options):
        specs = [
            resolve_systems([one], embedder="hashing")[0] if isinstance(one, str) else one for one in systems
        ]
        return write_report(evaluate(data, specs, ks=ks), tmp_path / folder, **options)

    return run


def warned(document, words):
    return any(words in warning for warning in document["warnings"])


def test_two_runs_differ_only_in_timings(report):
    first, second = (report("mnemeter", "bm25", "recency") for _ in range(2))
    for document in (first, second):
        del document["configuration"]["source_revision"], document["configuration"]["working_folder_revision"]
        for system in document["systems"].values():
            del system["timings"]
    assert json.dumps(first) == json.dumps(second)


def test_the_worst_questions_and_categories_come_first(report):
    system = report(forgetting(2))["systems"]["mine"]
    assert list(system["questions"])[:2] == ["qm1", "qm0"]
    assert system["categories"]["c2"]["recall@5"]["mean"] == 0.8
    assert list(system["categories"]) == ["c2", "c3"]


def test_text_is_escaped_or_left_out(report, tmp_path):
    report(forgetting(2))
    page = (tmp_path / "new/report.html").read_text("utf-8")
    assert "&lt;i&gt;secret 1" in page
    assert "<i>" not in page
    report(forgetting(2), include_text=False)
    assert not [file for file in (tmp_path / "new").rglob("*.*") if b"secret" in file.read_bytes()]


def test_stale_thread_audited_and_abstention_figures(report, write_jsonl, shop_rows):
    shop = load_dataset(write_jsonl(*shop_rows))
    (haystack,) = shop.haystacks()
    questions = tuple(replace(one, audited=frozenset([haystack.items[-1].id])) for one in haystack.questions)
    audited = replace(shop, haystacks=lambda: iter([replace(haystack, questions=questions)]))

    systems = report("recency", "bm25", data=audited, ks=[1, 3])["systems"]

    means = {metric: (cell["mean"], cell["n"]) for metric, cell in systems["recency"]["metrics"].items()}
    assert (means["recall@1"], means["audited_recall@1"]) == ((0, 2), (1, 2))
    assert means["conversation_recall@1"] == (1, 1)
    assert means["stale_share@3"] == (0, 1)
    assert systems["bm25"]["metrics"]["stale_share@3"]["mean"] == 1
    assert [one["abstention"]["empty_when_unanswerable"] for one in systems.values()] == [0, 1]


def test_stale_leads_when_no_right_item_is_ahead_of_it(report, write_jsonl):
    # Each query spells out the ranking that it gets.
    queries = ["old new", "new old", "other old", "other", "other other2 old new", "old other new"]
    names = ("old", "new", "other", "other2")
    rows = [{"type": "memory", "id": name, "text": name} for name in names]
    for n, query in enumerate(queries):
        right = ["old", "new"] if n == 5 else ["new"]
        rows.append(
            {"type": "question", "id": f"q{n}", "query": query, "should_return": right, "stale": ["old"]}
        )
    rows.append({"type": "question", "id": "unlabelled", "query": "old", "should_return": ["new"]})

    class Spelled:
        def add(self, items):
            self.ids = {item.text: item.id for item in items}

        def search(self, query, k):
            return [self.ids[word] for word in query.split()][:k]

    data = load_dataset(write_jsonl(*rows))
    system = report(SystemSpec("mine", Spelled), data=data, ks=[2, 4])["systems"]["mine"]

    leads = [system["questions"][f"q{n}"]["metrics"]["stale_leads@2"] for n in range(6)]
    assert leads == [1, 0, 1, 0, 0, 1]
    cell = system["metrics"]["stale_leads@4"]
    assert (cell["mean"], cell["n"]) == (pytest.approx(4 / 6), 6)


def test_warnings_come_only_with_their_cause(report, facts, write_jsonl, shop_rows):
    sound = report(forgetting(10), "recency")
    assert sound["warnings"] == []
    assert sound["comparisons"][0]["significant"]
    assert warned(report(forgetting(55), "recency"), "no better than recency")
    assert warned(report(forgetting(0)), "ceiling of 0.200")
    fitted = replace(facts, sha256=shipped()["fitted_on"][0]["sha256"])
    assert warned(report("mnemeter", data=fitted), "fitted on this data")
    assert not warned(report("bm25", data=fitted), "fitted")
    assert warned(report("mnemeter", data=replace(facts, format="memora")), "fitted on part")
    assert not warned(report("mnemeter", data=replace(facts, format="locomo")), "fitted")
    dropped = [replace(one, label_counts={"ids that match nothing": 2}) for one in facts.haystacks()]
    assert warned(
        report("bm25", data=replace(facts, haystacks=lambda: iter(dropped))), "labels match nothing"
    )
    small = report("bm25", data=load_dataset(write_jsonl(*shop_rows)))
    assert warned(small, "Too few questions")
    assert warned(small, "near the haystack's size")


def test_charts_keep_names_as_text():
    chart = ElementTree.fromstring(line_chart({"<b>&": [(0, 0)], "none": []}, x_label='"x"', y_label="<y>"))
    assert {"<b>&", '"x"', "<y>"} <= set(chart.itertext())


@pytest.mark.parametrize(("lost", "passed"), [(12, True), (13, False)])
def test_a_minimum_judges_only_the_system_under_test(report, lost, passed):
    gate = Gate.parse(["Recall@5 = 0.8"])
    assert report(forgetting(lost), "recency", "everything", gate=gate)["gate"]["passed"] is passed


def test_the_preset_and_its_variables(report, monkeypatch):
    def passes(lost):
        return report(forgetting(lost), ks=[5, 10], gate=Gate.parse(preset=True))["gate"]["passed"]

    assert (passes(0), passes(1)) == (True, False)
    monkeypatch.setenv("MEMBRANE_EVAL_MIN_PRECISION", "-1")
    assert (passes(6), passes(7)) == (True, False)
    monkeypatch.setenv("MNEMETER_EVAL_MIN_PRECISION", "0.5")
    assert not passes(0)


def test_a_failed_system_fails_the_gate(report):
    broken = SystemSpec("broken", lambda: 1 / 0)
    assert report(broken, gate=Gate.parse(["recall@5=0"]))["gate"]["lines"] == ["FAIL broken: did not finish"]


@pytest.mark.parametrize(
    ("lost", "max_drop", "passed"),
    [
        (0, None, True),
        (10, 0, True),
        (11, None, True),
        (11, 0.01, False),
        (25, None, False),
        (25, 0.9, False),
    ],
)
def test_regressions_against_an_earlier_report(report, tmp_path, lost, max_drop, passed):
    report(forgetting(10), folder="old")
    gate = Gate.parse(baseline=tmp_path / "old/report.json", max_drop=max_drop)
    verdict = report(forgetting(lost), gate=gate)["gate"]
    assert verdict["passed"] is passed
    assert "60 questions can detect a drop of about 0." in verdict["lines"][0]


@pytest.fixture
def verdict(report, write_jsonl, tmp_path):
    """The gate on numbered facts in haystacks of these sizes, when the facts that are lost change."""

    def losing(numbers):
        class Lookup:
            def add(self, items):
                self.ids = {item.text: item.id for item in items if int(item.text) not in numbers}

            def search(self, query, k):
                return [self.ids[query]] if query in self.ids else []

        return SystemSpec("mine", Lookup)

    def run(sizes, before, after, max_drop=None):
        homes = enumerate(haystack for haystack, size in enumerate(sizes) for _ in range(size))
        rows = []
        for n, home in homes:
            rows.append({"type": "memory", "id": n, "text": n, "haystack": home})
            rows.append({"type": "question", "id": n, "query": n, "should_return": [n], "haystack": home})
        data = load_dataset(write_jsonl(*rows))
        report(losing(before), data=data, folder="old")
        gate = Gate.parse(baseline=tmp_path / "old", max_drop=max_drop)
        return report(losing(after), data=data, gate=gate)["gate"]

    return run


@pytest.mark.parametrize(
    ("sizes", "before", "after", "max_drop", "word", "reason"),
    [
        ([15, 15], range(3), range(30), None, "FAIL", "significant"),
        ([15, 15], range(3), range(30), 1, "FAIL", "significant"),
        ([100, 100], [], range(15), None, "FAIL", "significant"),
        ([2, 2, 2, 2, 100], [], range(10, 20), None, "FAIL", "significant"),
        ([1, 1], [], [0, 1], None, "FAIL", "default --max-drop"),
        ([10] * 5, [], range(10), None, "FAIL", "default --max-drop"),
        ([15, 15], [], [0], None, "FAIL", "too weak to judge"),
        ([15, 15], [], [0], 0.05, "WEAK", "too weak to judge"),
        ([5, 5], [0], [1], None, "WEAK", "too weak to judge"),
        ([10] * 30, [], range(10), 0.2, "WEAK", "too few haystacks"),
        ([15, 15], [0], [], None, "PASS", "0 worse, 1 better"),
        ([1], [], [], None, "PASS", "0 worse, 0 better"),
        ([15, 15], range(3), range(3), None, "PASS", "0 worse, 0 better"),
    ],
)
def test_no_drop_passes_quietly(verdict, tmp_path, sizes, before, after, max_drop, word, reason):
    gate = verdict(sizes, before, after, max_drop)
    assert gate["passed"] is (word != "FAIL")
    assert gate["lines"][0].startswith(word)
    assert reason in gate["lines"][0]
    page = (tmp_path / "new/report.html").read_text("utf-8")
    assert ("Gate passed, but" in page) is (word == "WEAK")


def test_a_gate_that_cannot_be_judged_is_refused_before_the_run(report, facts, tmp_path):
    report(forgetting(0), folder="old")
    against, mine = Gate.parse(baseline=tmp_path / "old"), [forgetting(0)]
    for gate, data, systems, ks, message in [
        (against, load_dataset(), mine, [5], "other data"),
        (against, facts, mine, [10], "no cut-off"),
        (against, facts, [*mine, forgetting(0, "other")], [5], "no scores for other"),
        (against, facts, resolve_systems(["bm25"]), [5], "only baselines"),
        (Gate.parse(["recall@7=0.5"]), facts, mine, [5], "Add 7 to -k"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            gate.check_before(data, systems, ks)


@pytest.mark.parametrize(
    "text", ["recal@5=1", "recall=1", "recall@5", "recall@5=80", "mrr@5=nan", "mrr@5=-1"]
)
def test_a_minimum_that_checks_nothing_is_refused(text):
    with pytest.raises(InvalidInput):
        Gate.parse([text])


@pytest.mark.parametrize("content", ["[]", "{}", '{"dataset": 1}', "{"])
def test_a_baseline_must_be_a_report(tmp_path, content):
    (tmp_path / "old.json").write_text(content)
    with pytest.raises(InvalidInput, match=r"old\.json"):
        Gate.parse(baseline=tmp_path / "old.json")
