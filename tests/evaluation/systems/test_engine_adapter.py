from contextlib import closing
from datetime import UTC, datetime

import pytest

from mnemeter.evaluation import Item, Query, Trust
from mnemeter.evaluation.systems.ours import Mnemeter
from mnemeter.model.record import MEMORY_TYPES

ITEMS = [
    Item("shared", "tea for all"),
    Item("repeat", "tea for all"),
    Item("a", "tea in a", project="a"),
    Item("b", "tea in b", project="b", thread="t", speaker="Bo"),
    Item("c", "tea in c", project="c"),
    Item("secret", "secret tea in b", project="b", thread="t", sensitivity="high"),
    Item("rule", "serve tea", thread="t", role="system"),
    *(Item(name, f"tea as {name}", type=name) for name in MEMORY_TYPES),
]


def found(items, query):
    with closing(Mnemeter("hashing")) as system:
        system.add(items)
        return set(system.search_query(query, 50))


@pytest.mark.parametrize(
    "trust",
    [Trust(), Trust(("a",)), Trust(("a", "b"), "low"), Trust((), "medium"), Trust(types=("competence",))],
)
def test_the_engine_applies_trust_by_itself(trust):
    assert found(ITEMS, Query("tea", trust=trust)) == {item.id for item in ITEMS if trust.allows(item)}


def test_a_key_supersedes_and_a_blank_turn_shifts_no_id():
    items = [
        Item("old", "tea at four", key="tea", at=datetime(2024, 1, 1, tzinfo=UTC)),
        Item("blank", "", thread="t"),
        Item("turn", "more tea", thread="t"),
        Item("new", "tea at five", key="tea", at=datetime(2024, 2, 1, tzinfo=UTC)),
    ]
    assert found(items, Query("tea")) == {"turn", "new"}
