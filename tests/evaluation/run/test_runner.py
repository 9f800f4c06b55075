import pytest

from mnemeter.evaluation import SystemSpec, evaluate, load_dataset, resolve_systems
from mnemeter.model.errors import InvalidInput


class InOrder:
    def add(self, items):
        self.ids = [item.id for item in items]

    def search(self, query, k):
        return self.ids[:k]


def run(path, system, ks=(1,)):
    return evaluate(load_dataset(path), [SystemSpec("mine", system)], ks=ks).systems["mine"]


def means(path, name, ks):
    result = evaluate(load_dataset(path), resolve_systems([name]), ks=ks).systems[name]
    assert result.failure is None
    return {metric: mean.mean for metric, mean in result.metrics.items()}


def test_no_label_reaches_the_system(write_jsonl, shop_rows):
    seen = []

    class Spy:
        def add(self, items):
            seen.append(items)

        def search_query(self, query, k):
            seen.append(query)
            return []

    run(write_jsonl(*shop_rows), Spy)

    assert len(seen) == 4
    assert [label for label in ("new db", "old db", "gold", "policy", "q 1") if label in repr(seen)] == []


def test_each_haystack_gets_a_fresh_system_that_is_closed(write_jsonl):
    closed = []

    class Closing(InOrder):
        def close(self):
            closed.append(self)

    memories = [{"type": "memory", "id": "m", "text": "x", "haystack": name} for name in "ab"]
    question = {"type": "question", "query": "x", "should_return": ["m"]}
    result = run(write_jsonl(*memories, *({**question, "id": n, "haystack": n} for n in "ab")), Closing)

    assert len(set(closed)) == 2
    assert (result.metrics["recall@1"].mean, result.metrics["recall@1"].n) == (1, 2)


def test_trust_applies_before_each_questions_own_k(write_jsonl):
    memory = {"type": "memory", "text": "x"}
    question = {"type": "question", "id": "q", "query": "x", "should_return": ["shared", "ours"]}
    path = write_jsonl(
        {**memory, "id": "secret", "sensitivity": "high"},
        {**memory, "id": "theirs", "project": "shop_70"},
        {**memory, "id": "shared"},
        {**memory, "id": "ours", "project": "shop_7"},
        {**question, "k": 2, "project": "shop_7", "max_sensitivity": "low"},
    )
    result = run(path, InOrder)
    assert result.scored[0].retrieval.ranking == ("shared", "ours")
    assert (result.metrics["recall@1"].mean, result.metrics["recall@k"].mean) == (0.5, 1)


def test_repeating_an_id_earns_nothing(write_jsonl, shop_rows):
    class Stutter(InOrder):
        def search(self, query, k):
            return [self.ids[1]] * k

    assert run(write_jsonl(*shop_rows), Stutter, ks=(5,)).metrics["recall@5"].mean == 0.5


def test_returning_text_instead_of_ids_is_a_failure_not_a_zero(write_jsonl, shop_rows):
    class Confused(InOrder):
        def search(self, query, k):
            return ["The database is Postgres."]

    result = run(write_jsonl(*shop_rows), Confused)
    assert "not the id of an added item" in result.failure
    assert result.metrics == {}


def test_a_set_with_nothing_to_score_is_refused(write_jsonl, shop_rows):
    with pytest.raises(InvalidInput, match="no question to score"):
        run(write_jsonl(*shop_rows[:3]), InOrder)


def test_everything_is_uncut_and_recency_is_newest_first(write_jsonl, shop_rows):
    path = write_jsonl(*reversed(shop_rows))
    everything, recency = means(path, "everything", (1,)), means(path, "recency", (1, 2))
    assert (everything["recall@1"], everything["precision@1"]) == (1, 0.25)
    assert (recency["recall@1"], recency["recall@2"]) == (0, 0.5)


@pytest.mark.parametrize(("text", "query"), [("the", "tea"), ("tea", "?!"), ("tea", "coffee")])
def test_bm25_returns_nothing_without_a_shared_word(write_jsonl, text, query):
    question = {"type": "question", "id": "q", "query": query, "should_return": "m"}
    assert (
        means(write_jsonl({"type": "memory", "id": "m", "text": text}, question), "bm25", (5,))["mrr@5"] == 0
    )


@pytest.mark.parametrize(("path", "expected"), [("locomo/locomo-dev.json", 0.56), ("beam", 0.43)])
def test_bm25_scores_as_known(public_data, path, expected):
    assert means(public_data / path, "bm25", (10,))["recall@10"] == pytest.approx(expected, abs=0.015)


def test_vector_reproduces_membranes_published_table(public_data):
    scores = means(public_data / "membrane/recall_dataset.jsonl", "vector", (5,))
    assert (scores["recall@k"], round(scores["precision@k"], 3)) == (1, 0.267)
    assert (scores["mrr@k"], scores["ndcg@k"]) == pytest.approx((0.956, 0.955), abs=0.01)


def test_bm25_is_no_straw_man_in_chinese(public_data):
    assert means(public_data / "converted/lifebench-zh-dev.jsonl", "bm25", (10,))["recall@10"] > 0.4


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("我的猫喜欢睡觉", "明天去北京开会", "猫在哪里"),
        ("部署用Docker镜像", "明天去北京开会", "docker"),
        ("東京でラーメンを食べた", "犬と散歩した", "ラーメンはどこ"),
        ("서울에서 살아요", "커피를 좋아해요", "서울은"),
        ("ฉันชอบกินข้าวผัด", "รถสีแดง", "ข้าวผัดอร่อยไหม"),
        ("मुझे पानी चाहिए", "वह किताब है", "पानी"),
        ("Le cafe\u0301 ferme", "Le train part", "CAFÉ"),
        ("Room 7 is free", "Room 8 is free", "room 7"),
    ],
)
def test_bm25_finds_words_in_any_script(write_jsonl, wanted, other, query):
    memories = [{"type": "memory", "id": id, "text": text} for id, text in (("o", other), ("w", wanted))]
    question = {"type": "question", "id": "q", "query": query, "should_return": "w"}
    assert means(write_jsonl(*memories, question), "bm25", (1,))["recall@1"] == 1


def test_the_long_stop_list_drops_question_words(write_jsonl):
    memories = [{"type": "memory", "id": text, "text": text} for text in ("What did you do?", "I paint")]
    data = write_jsonl(
        *memories, {"type": "question", "id": "q", "query": "What did she paint?", "should_return": "I paint"}
    )
    assert [means(data, name, (1,))["recall@1"] for name in ("bm25", "bm25-questions")] == [0, 1]


def test_tokens_are_counted_as_the_engine_counts_them(write_jsonl):
    question = {"type": "question", "id": "q", "query": "x", "should_return": "m"}
    data = write_jsonl({"type": "memory", "id": "m", "text": "明天去北京开会"}, question)
    assert means(data, "recency", (1,))["tokens@1"] == 7
