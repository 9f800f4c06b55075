"""What a reader sees first, from systems whose scores are known."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from mnemeter.evaluation import SystemSpec, evaluate, load_dataset, resolve_systems, write_report

QUESTIONS = 40


def finding(count):
    """A system that answers the first `count` questions."""

    class System:
        def add(self, items):
            self.ids = {item.text: item.id for item in items[:count]}

        def search(self, query, k):
            return [self.ids[query]] if query in self.ids else []

    return System


@pytest.fixture
def report(write_jsonl, tmp_path):
    rows = [{"type": "memory", "id": n, "text": f"note {n}"} for n in range(QUESTIONS)]
    rows += [
        {"type": "question", "id": n, "query": f"note {n}", "should_return": [n]} for n in range(QUESTIONS)
    ]

    def write(ours, rival=None, more=()):
        systems = [SystemSpec("ours", finding(ours)), *resolve_systems(["everything"]), *more]
        if rival is not None:
            systems.append(SystemSpec("rival", finding(rival), baseline=True))
        return write_report(evaluate(load_dataset(write_jsonl(*rows)), systems, ks=[5]), tmp_path)

    return write


@pytest.mark.parametrize(
    ("ours", "rival", "phrases"),
    [
        (
            30,
            10,
            ["ours scores highest", "75.0%", "25.0% for rival", "50.0 points is unlikely", "--baseline"],
        ),
        (10, 30, ["rival scores highest", "questions that ours misses"]),
        (21, 20, ["2.5 points could be chance", "label more"]),
        (20, 20, ["ours and rival tie"]),
        (20, None, ["ours finds 50.0%", "add --system bm25"]),
    ],
)
def test_the_summary_says_who_leads_how_surely_and_what_next(report, ours, rival, phrases):
    summary = " ".join(report(ours, rival)["summary"])
    assert [phrase for phrase in [*phrases, "'everything' has no cut-off"] if phrase not in summary] == []


def test_a_failure_comes_first(report):
    assert "No score for broken" in report(20, more=[SystemSpec("broken", object)])["summary"][0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_is_readable_on_a_phone(report, tmp_path):
    report(21, 20)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((tmp_path / "report.html").as_uri())

        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("svg text").first.bounding_box()["height"] >= 12
        verdicts = page.get_by_role("region", name="Head to head")
        assert "ours and rival are too close to call" in verdicts.inner_text()
        assert verdicts.evaluate("table => table.scrollWidth <= table.clientWidth")
        assert "everything" not in page.locator("table").first.inner_text()
        assert page.get_by_text("rival misses something in 20 of 40").is_visible()
