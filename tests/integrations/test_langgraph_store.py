import random

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from mnemeter import AsyncMemory, InvalidInput, Memory
from mnemeter.integrations.langchain import MnemeterStore

NAMESPACES = [("a",), ("ab",), ("A",), ("a", "b"), ("a", "b", "c"), ("a%",), ("a_", "b"), ("é/" * 300, "c")]
FILTERS = [
    None,
    {"n": 2},
    {"n": {"$gt": 1, "$lte": 3}},
    {"n": {"$gte": "2"}, "deep": {"on": True}},
    {"n": {"$lt": 2}},
    {"list": [1, "x"]},
    {"deep": {"on": {"$ne": True}}},
    {"absent": {"$eq": None}},
]


@pytest.fixture
def memory():
    with Memory(":memory:", embedder="hashing") as opened:
        yield opened


@pytest.fixture
def store(memory):
    return MnemeterStore(memory)


def contents(found):
    return sorted((item.namespace, item.key, repr(item.value)) for item in found if item)


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_the_reference_store_does(store, seed):
    rng, reference = random.Random(seed), InMemoryStore()
    for _ in range(80):
        namespace, key, n = rng.choice(NAMESPACES), rng.choice(["k", "K", "", "k.1"]), rng.randrange(5)
        value = {"text": "tea", "n": n, "deep": {"on": rng.random() < 0.5}, "list": [n, "x"]}
        put = PutOp(
            namespace, key, value if rng.random() < 0.75 else None, rng.choice([None, False, ["text"]])
        )
        ops = [put, GetOp(namespace, key)]
        assert contents(store.batch(ops)) == contents(reference.batch(ops))
        prefix = namespace[: rng.randrange(4)]
        asked = {"filter": rng.choice(FILTERS), "query": rng.choice([None, "tea", "zebra"]), "limit": 99}
        assert contents(store.search(prefix, **asked)) == contents(reference.search(prefix, **asked))


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"prefix": ("a",)},
        {"suffix": ("c",)},
        {"prefix": ("*", "b")},
        {"max_depth": 1, "offset": 1, "limit": 3},
    ],
)
def test_namespaces_are_listed_as_the_reference_store_does(store, asked):
    reference = InMemoryStore()
    for namespace in NAMESPACES:
        store.put(namespace, "k", {})
        reference.put(namespace, "k", {})
    assert store.list_namespaces(**asked) == reference.list_namespaces(**asked)


@pytest.mark.parametrize("query", [None, "tea note"])
def test_pages_hold_each_match_once(store, query):
    store.batch(PutOp(("a",), str(n), {"text": f"tea note {n}", "odd": n % 2}) for n in range(250))
    pages = [
        store.search(("a",), query=query, filter={"odd": 1}, offset=n, limit=20) for n in range(0, 140, 20)
    ]
    assert sorted(int(item.key) for page in pages for item in page) == list(range(1, 250, 2))


def test_a_query_ranks_indexed_fields_and_unindexed_items_come_last(store):
    store.put(("a",), "best", {"text": "green tea"})
    store.put(("a",), "other", {"text": "black tea", "aside": "green green tea"}, index=["text"])
    store.put(("a",), "unindexed", {"text": "green tea"}, index=False)
    found = store.search(("a",), query="green tea")
    assert [(item.key, item.score is None) for item in found] == [
        ("best", False),
        ("other", False),
        ("unindexed", True),
    ]


def test_delete_erases_every_version(store, memory):
    for city in ("Lisbon", "Oslo", "Lisbon"):
        store.put(("a",), "home", {"city": city})
    store.delete(("a",), "home")
    assert not memory.list(retired=True).items
    assert store.list_namespaces() == []


def test_scopes_keep_their_own_items(memory):
    ada = memory.scope(user="ada")
    wide, narrow, other = map(MnemeterStore, (ada, ada.scope(project="p"), memory.scope(user="bo")))
    wide.put(("a",), "k", {"text": "tea"})
    assert narrow.search((), query="tea") == other.search(()) == []
    narrow.put(("a",), "k", {"text": "coffee"})
    narrow.delete(("a",), "k")
    assert wide.get(("a",), "k").value == {"text": "tea"}


def test_bad_input_is_refused_and_nothing_is_lost(store):
    store.put(("a",), "k", {"n": "many"})
    with pytest.raises(InvalidInput, match="JSON"):
        store.batch([PutOp(("a",), "k", None), PutOp(("a",), "j", {"n": object()})])
    for filter in ({"n": {"$like": 1}}, {"n": {"$gt": "many"}}):
        with pytest.raises(InvalidInput, match=r"\$gt"):
            store.search(("empty",), filter=filter)
    with pytest.raises(InvalidInput, match="AsyncMemory"):
        MnemeterStore(AsyncMemory(":memory:"))
    assert store.search(("a",), filter={"n": {"$gt": 1}}) == []
    assert store.get(("a",), "k").value == {"n": "many"}
