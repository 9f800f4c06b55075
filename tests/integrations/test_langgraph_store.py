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


@pytest.mark.parametrize(("seed", "users"), [(0, None), (1, ("a", "{user}")), (2, ("{user}", "b"))])
def test_it_answers_as_the_reference_store_does(memory, seed, users):
    rng, store, reference = random.Random(seed), MnemeterStore(memory, users=users), InMemoryStore()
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
@pytest.mark.parametrize("users", [None, ("a", "{user}")])
def test_namespaces_are_listed_as_the_reference_store_does(memory, users, asked):
    store, reference = MnemeterStore(memory, users=users), InMemoryStore()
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


@pytest.mark.parametrize(
    ("filter", "keys"),
    [
        ({"a.b": 1}, ["literal", "nested"]),
        ({"a.b": {"$gt": 1}}, ["other"]),
        ({"a.c.d": "x"}, ["other"]),
        ({"a": {"c.d": "x"}}, ["other"]),
        ({"a.b.c": 1}, []),
    ],
)
def test_a_dotted_key_is_a_path_unless_a_field_has_that_name(store, filter, keys):
    store.put(("n",), "nested", {"a": {"b": 1}})
    store.put(("n",), "literal", {"a.b": 1})
    store.put(("n",), "other", {"a": {"b": 2, "c": {"d": "x"}}})
    assert sorted(item.key for item in store.search(("n",), filter=filter)) == keys


def test_an_item_expires_unless_it_is_read(clock):
    with Memory(":memory:", embedder="hashing", clock=clock) as memory:
        store = MnemeterStore(memory, ttl={"default_ttl": 10})
        for key in ("got", "found", "peeked", "replaced"):
            store.put(("a",), key, {"text": f"tea {key}"})
        store.put(("a",), "replaced", {"text": "tea kept"}, ttl=None)
        clock.advance(minutes=6)
        written = store.get(("a",), "got").updated_at
        store.search(("a",), filter={"text": "tea found"})
        assert store.get(("a",), "peeked", refresh_ttl=False)
        clock.advance(minutes=6)
        assert store.get(("a",), "peeked") is None
        assert "peeked" not in memory.load_context("tea peeked").text
        assert store.get(("a",), "got", refresh_ttl=False).updated_at == written
        assert len(store.search(("a",), query="tea", refresh_ttl=False)) == 3
        clock.advance(minutes=6)
        assert store.sweep_ttl() == 3
        assert {record.metadata["key"] for record in memory.list(retired=True)} == {"replaced"}
        with pytest.raises(InvalidInput, match="ttl"):
            store.put(("a",), "k", {}, ttl=-1)


@pytest.mark.parametrize("pattern", [("memories", "{user}"), ("{user}", "memories")])
def test_a_users_namespace_is_kept_in_their_scope(memory, pattern):
    store = MnemeterStore(memory, users=pattern)
    ada, bo = (tuple(label.format(user=user) for label in pattern) for user in ("ada", "bo"))
    store.put(ada, "k", {"text": "Likes green tea"})
    store.put((*bo, "drinks"), "k", {"text": "Likes black tea"})
    store.put(("menu",), "k", {"text": "Serves white tea"})
    for view, colour in (
        (memory.scope(user="ada"), "green"),
        (memory.scope(user="bo"), "black"),
        (memory, "white"),
    ):
        context = view.load_context("Which tea?").text
        assert [one for one in ("green", "black", "white") if one in context] == [colour]
    assert [item.namespace for item in store.search(bo, query="tea")] == [(*bo, "drinks")]
    assert store.list_namespaces(prefix=ada) == [ada]
    memory.erase_user("bo")
    assert store.get(ada, "k")
    store.delete(ada, "k")
    assert store.search(ada) == store.search(bo) == []


def test_namespaces_that_may_mix_users_get_one_warning(memory, caplog):
    for view in (memory, memory.scope(user="ada")):
        store = MnemeterStore(view)
        for label in "abc":
            store.put(("memories", label), "k", {})
    assert ["users=" in line for line in caplog.messages] == [True]
