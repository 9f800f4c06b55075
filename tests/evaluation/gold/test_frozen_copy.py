"""A frozen copy must rank as the store that it came from, whatever happened to that store."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from mnemeter import Decay, Memory
from mnemeter.evaluation import evaluate, load_dataset, resolve_systems, write_report
from mnemeter.evaluation.gold.live import open_store
from mnemeter.evaluation.run.naming import open_source, snapshot_of
from mnemeter.model.errors import InvalidInput

START = datetime(2024, 3, 1, tzinfo=UTC)
WORDS = ["parcel", "refund", "courier", "invoice", "garden", "bicycle", "tea", "landlord", "server", "March"]


class History:
    """Each method in `EVENTS` does one thing that a store can go through."""

    def __init__(self, path, embedder):
        self.rng, self.now = random.Random(1), START
        self.memory = Memory(path, embedder=embedder, clock=lambda: self.now, mask_credentials=False)
        self.turns(6)

    def text(self):
        self.now += timedelta(minutes=self.rng.randrange(90))
        return f"The {' '.join(self.rng.sample(WORDS, 3))}{self.rng.choice('.?')}"

    def any_id(self):
        return self.rng.choice(self.memory.list(limit=1000).items).id

    def turns(self, count=2, **options):
        roles = [{"role": "user", "name": "Ann"}, {"role": "assistant"}, {"role": "user"}, {"role": "tool"}]
        messages = [{**self.rng.choice(roles), "content": self.text()} for _ in range(count)]
        self.memory.add_messages(messages, thread=self.rng.choice("ab"), **options)

    def notes_in_a_thread(self):
        self.memory.remember(self.text(), type="episodic", thread="a")
        self.memory.capture("event", self.text(), thread="b")

    def feedback(self):
        self.memory.reinforce(self.any_id())
        self.memory.penalize(self.any_id(), 0.3)
        self.memory.pin(self.any_id())
        self.memory.reinforce(self.memory.remember(self.text(), decay=Decay(half_life=9000)).id)

    def gaps(self):
        self.turns(4)
        self.memory.erase(self.any_id())
        self.memory.retract(self.memory.remember(self.text()).id)

    def revisions(self):
        self.memory.remember(self.text(), key="plan")
        self.memory.scope(project="shop").remember(self.text(), key="plan")
        self.memory.supersede(self.memory.remember(self.text()).id, self.text())

    def windows(self):
        self.memory.remember(self.text(), expires=START + timedelta(days=200))
        self.memory.remember(self.text(), valid_from=START + timedelta(days=200))

    def repeats(self):
        text = self.text()
        for thread in "ab":
            self.memory.remember(text, thread=thread, at=START)

    def odd_text(self):
        self.memory.remember(f"{self.text()} password=hunter2hunter2Z9")
        self.memory.remember(" " * 690 + self.text() + "\n\n")
        self.turns(sensitivity="high")


EVENTS = ["notes_in_a_thread", "feedback", "gaps", "revisions", "windows", "repeats", "odd_text"]


@pytest.fixture
def freeze(tmp_path):
    def run(events, embedder="hashing", db=None):
        db, gold, frozen = db or tmp_path / "live.db", tmp_path / "gold.json", tmp_path / "frozen.jsonl"
        history = History(db, embedder)
        for event in events * 4:
            getattr(history, event)()
        history.now = datetime.now(UTC)
        limits = [{}, {"project": "shop"}, {"asked_at": "2024-03-02"}, {"max_sensitivity": "low"}]
        label = history.memory.remember("A note.", at=START).id
        history.memory.close()
        rows = [{"query": history.text(), "should_return": [label], **extra} for extra in limits * 2]
        gold.write_text(json.dumps(rows))
        with open_store(db) as store:
            frozen.write_bytes(snapshot_of(store, gold, {}, "UTC").content)
        return db, gold, frozen

    return run


def replies(path, db=None, embedder=None):
    with open_source(path, db=db) as source:
        systems = source.systems(["mnemeter"], embedder)
        result = evaluate(source.dataset, systems, ks=[50]).systems["mnemeter"]
    assert not result.failure
    return [(row.retrieval.ranking, round(row.retrieval.top_score, 6)) for row in result.scored]


@pytest.mark.parametrize("event", EVENTS)
def test_a_frozen_copy_ranks_as_the_store_does(freeze, event):
    db, gold, frozen = freeze([event])
    assert replies(frozen, embedder="hashing") == replies(gold, db)


@pytest.mark.parametrize("embedder", ["none", "default"])
def test_a_frozen_copy_gets_the_stores_embedder(freeze, embedder, monkeypatch):
    monkeypatch.delenv("MNEMETER_EMBEDDER", raising=False)
    db, gold, frozen = freeze(EVENTS, embedder)
    assert replies(frozen) == replies(gold, db)


def test_postgres_can_be_frozen_and_can_hold_the_copy(freeze, postgres_url, postgres_server):
    db, gold, frozen = freeze(EVENTS, db=postgres_url)
    assert replies(gold, db) == replies(frozen) == replies(frozen, postgres_server.url)


def test_another_embedder_is_warned_of_and_a_file_chooses_no_endpoint(freeze, tmp_path):
    *_, frozen = freeze([])
    for embedder, warned in (("none", True), ("hashing", False)):
        evaluation = evaluate(load_dataset(frozen), resolve_systems(["mnemeter"], embedder=embedder))
        assert ("frozen from" in str(write_report(evaluation, tmp_path)["warnings"])) is warned
    frozen.write_text(frozen.read_text().replace('"hashing"', '"openai:model"'))
    with open_source(frozen) as source:
        assert "openai" not in source.systems(["mnemeter"], None)[0].config["embedder"]


def test_feedback_leaves_the_datas_hash_so_that_a_gate_can_judge_it(freeze):
    db, gold, frozen = freeze([])
    with Memory(db) as memory:
        memory.reinforce(memory.list().items[0].id)
    with open_source(gold, db=db) as source:
        assert source.dataset.sha256 == load_dataset(frozen).sha256


def test_stored_vectors_serve_only_their_own_text_and_embedder(freeze):
    *_, frozen = freeze([])
    rows = [json.loads(line) for line in frozen.read_text().splitlines()]
    rows[1]["text"] = " ".join(WORDS)

    def scores(rows, embedder):
        frozen.write_text("\n".join(map(json.dumps, rows)))
        return replies(frozen, embedder=embedder)

    without = [row | {"vectors": []} if row["type"] == "stored" else row for row in rows]
    for embedder in ("hashing", "none"):
        assert scores(rows, embedder) == scores(without, embedder)


def test_a_frozen_file_can_be_edited(freeze):
    *_, frozen = freeze([])
    header, _removed, *lines = frozen.read_text().splitlines()
    added = json.dumps({"type": "memory", "id": "new", "text": " ".join(WORDS)})
    frozen.write_text("\n".join([header, *lines, added]))
    assert "new" in replies(frozen)[0][0]
    frozen.write_text("\n".join([header, *lines]).replace('"previous": 0', '"previous": 99'))
    with pytest.raises(InvalidInput, match="freeze the store again"):
        load_dataset(frozen)


@pytest.mark.slow
def test_the_tuned_ranker_comes_along(tmp_path):
    db, gold, frozen = tmp_path / "live.db", tmp_path / "gold.json", tmp_path / "frozen.jsonl"
    rows = []
    with Memory(db, embedder="hashing") as memory:
        shop = memory.scope(tenant="shop")
        for a, b in list(combinations(WORDS, 2))[:30]:
            shop.add_messages([{"role": "user", "content": f"The {a} and the {b} are late."}], thread=a + b)
            said = {"role": "assistant", "content": f"I will see to the {a} and the {b} as soon as I can."}
            (reply,) = shop.add_messages([said], thread=b + a)
            rows.append({"query": f"Is {a} or {b} late?", "should_return": [reply.id], "tenant": "shop"})
        gold.write_text(json.dumps(rows))
        untuned = replies(gold, db)
        for row in rows:
            shop.feedback(row["query"], helpful=row["should_return"])
        assert shop.tune().adopted
    with open_store(db) as store:
        frozen.write_bytes(snapshot_of(store, gold, {}, "UTC").content)
    assert replies(frozen) == replies(gold, db) != untuned
    assert replies(frozen, embedder="none")
    frozen.write_text(frozen.read_text().replace("calibration", "lost"))
    with open_source(frozen) as source:
        assert "damaged" in evaluate(source.dataset, source.systems(["mnemeter"], None)).failures["mnemeter"]
