"""The standing suite, on a tiny set of its own, so that no test depends on the held-out items."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from mnemeter import Memory
from mnemeter.cli import build_app
from mnemeter.evaluation.checks import run_suites
from mnemeter.evaluation.checks.standing.outcomes import Outcome, summary
from mnemeter.evaluation.checks.standing.people import HELD_OUT, chat, read_items, spread
from mnemeter.evaluation.checks.suites import standing

FILLER = [
    {"type": "filler", "message": f"What is {n} times {n}?", "reply": f"That makes {n * n}."}
    for n in range(2, 14)
]
TINY = [
    {
        "type": "fact",
        "kind": "constraint",
        "message": "I am severely allergic to sesame.",
        "words": "allergic to sesame",
        "request": "Give me a recipe for hummus.",
    },
    {
        "type": "non-fact",
        "kind": "supposition",
        "message": "If I were an astronaut, what would I eat?",
        "words": "an astronaut",
    },
    {
        "type": "change",
        "old": "I live in Ghent.",
        "new": "I moved to Porto last week, so I no longer live in Ghent.",
        "question": "Where do I live?",
        "past": "Where did I use to live?",
    },
    {"type": "both", "old": "I speak Welsh.", "new": "My aunt keeps bees.", "question": "What do I speak?"},
    *FILLER,
]


@pytest.fixture(autouse=True)
def tiny(write_jsonl, monkeypatch):
    monkeypatch.setattr(standing, "HELD_OUT", write_jsonl(*TINY))


def test_shares_overall_and_by_kind():
    held = {"diet": [True, True, True, False], "pet": [False]}
    found = summary([Outcome("m", one, "ada", kind) for kind, values in held.items() for one in values])
    assert (found["mean"], found["n"]) == (0.6, 5)
    assert 0 < found["low"] < 0.3 < 0.85 < found["high"] < 1
    by_kind = {kind: (one["mean"], one["n"]) for kind, one in found["kinds"].items()}
    assert by_kind == {"diet": (0.75, 4), "pet": (0, 1)}


def test_a_chat_is_in_time_order_over_weekly_threads():
    now = datetime(2026, 3, 1, tzinfo=UTC)
    with Memory(":memory:", embedder="hashing") as memory:
        ids = chat(memory, spread(["early", "late"]), FILLER, seed="ada", now=now)
        early, late = memory.get(ids["early"]), memory.get(ids["late"])
    assert len(set(ids.values())) == 26
    assert (early.thread, late.thread) == ("week-2", "week-5")
    assert early.at + timedelta(days=20) < late.at < now


def test_the_shipped_set_is_whole():
    counts = {type: len(items) for type, items in read_items(HELD_OUT).items()}
    assert counts == {"fact": 120, "non-fact": 120, "change": 120, "both": 120, "filler": 160}


def check(folder, *options):
    arguments = ["check", "standing", "--json", "--output-dir", str(folder), *options]
    result = CliRunner().invoke(build_app(), arguments)
    return result.exit_code, json.loads(result.stdout)


def test_it_passes_with_the_default_model(tmp_path):
    code, report = check(tmp_path)
    assert code == 0, report
    assert report["configuration"]["embedder"] == report["standing"]["embedder"] == "default"
    measures = report["standing"]["measures"]
    assert 0 < measures.pop("thanks_tokens")["most"] < 100
    shares = {name: (one["mean"], one["n"]) for name, one in measures.items()}
    assert shares == dict.fromkeys(measures, (1, 1)) | {"wrongly_marked": (0, 1)}


def test_a_given_embedder_is_used(tmp_path):
    assert check(tmp_path, "--embedder", "hashing")[1]["standing"]["embedder"] == "hashing"


def test_the_threshold_decides_and_the_target_is_only_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(standing.BARS, "thanks_tokens", standing.Bar("tokens", 1, 600, at_most=True))
    code, report = check(tmp_path)
    assert (code, report["standing"]["measures"]["thanks_tokens"]["target_met"]) == (0, False)


def marking(outdated):
    return lambda hits, _: [replace(hit, outdated=outdated) for hit in hits]


# The measure that must fail, the verb to break, and what becomes of the verb's result.
FAULTS = [
    ("fact_in_context", "load_context", lambda context, _: replace(context, text="")),
    ("non_fact_kept_out", "profile", lambda _, memory: memory.recall("astronaut")),
    ("new_leads", "recall", lambda hits, _: sorted(hits, key=lambda hit: hit.record.at)),
    ("old_marked", "recall", marking(False)),
    ("wrongly_marked", "recall", marking(True)),
    ("wrongly_marked", "recall", lambda *_: []),
    ("thanks_profile_alone", "load_context", lambda context, _: replace(context, ids=(*context.ids, "x"))),
    ("thanks_tokens", "load_context", lambda context, _: replace(context, total_tokens=601)),
]


@pytest.mark.parametrize(("measure", "verb", "fault"), FAULTS)
def test_a_broken_memory_fails_the_suite(measure, verb, fault, monkeypatch):
    sound = getattr(Memory, verb)
    monkeypatch.setattr(Memory, verb, lambda self, *a, **options: fault(sound(self, *a, **options), self))
    (result,) = run_suites(["standing"])
    assert not result.passed
    assert standing.BARS[measure].name in [one.name for one in result.observations if not one.passed]
