from itertools import pairwise

import pytest

from mnemeter import InvalidInput, NotFound


def texts(graph):
    return [node.record.text for node in graph.nodes]


@pytest.fixture
def chain(memory):
    records = [memory.remember(text) for text in ("zebra crossing", "second", "third", "fourth")]
    for source, target in pairwise(records):
        memory.relate(source.id, "precedes", target.id)
    return records


def test_an_entity_is_found_by_name_or_alias_and_grows(memory):
    ada = memory.entity("Ada  Lovelace", aliases=["Countess"], types=["Person"])
    assert memory.entity("countess", aliases=["AL"]).id == memory.entity("ada lovelace").id == ada.id
    assert memory.recall_graph("al", roots=1).root_ids == [ada.id]
    assert memory.scope(user="other").entity("AL").id != ada.id


def test_a_private_alias_never_joins_a_more_public_entity(memory):
    ada = memory.entity("Ada")
    memory.entity("Ada", aliases=["Falcon"], sensitivity="high")
    memory.scope(project="shop").entity("Ada", aliases=["Buyer"])
    assert memory.get(ada.id).payload["aliases"] == []


def test_relating_again_sets_the_weight(memory, chain):
    edge = memory.relate(chain[0].id, "precedes", chain[1].id, weight=0.25)
    assert (memory.relations(chain[0].id), edge.weight) == ([edge], 0.25)


def test_bad_relations_are_refused(memory, chain):
    with pytest.raises(InvalidInput, match="Only the engine"):
        memory.relate(chain[0].id, "supersedes", chain[1].id)
    with pytest.raises(NotFound):
        memory.relate(chain[0].id, "uses", memory.scope(user="other").remember("x").id)


@pytest.mark.parametrize(
    ("bounds", "count"), [({"hops": 0}, 1), ({"hops": 2}, 3), ({"nodes": 2}, 2), ({"edges": 2}, 3), ({}, 4)]
)
def test_the_walk_is_bounded(memory, chain, bounds, count):
    graph = memory.recall_graph("zebra", **{"roots": 1, "hops": 9} | bounds)
    assert [(node.record.id, node.hop) for node in graph.nodes] == [
        (chain[hop].id, hop) for hop in range(count)
    ]
    assert (graph.root_ids, len(graph.edges)) == ([chain[0].id], count - 1)


def test_the_walk_stops_at_a_retired_record(memory, chain):
    memory.retract(chain[2].id)
    assert texts(memory.recall_graph("zebra", roots=1, hops=9)) == ["zebra crossing", "second"]


def test_hidden_records_give_no_edges_and_stubs_lead_nowhere(memory):
    root, secret = memory.remember("zebra"), memory.remember("secret", sensitivity="medium")
    memory.relate(root.id, "knows", secret.id)
    memory.relate(secret.id, "knows", memory.entity("Beyond").id)
    low = memory.scope(max_sensitivity="low")
    assert low.relations(root.id) == []
    assert texts(low.recall_graph("zebra", types=["semantic"], hops=3)) == ["zebra"]
    graph = low.recall_graph("zebra", types=["semantic"], hops=3, redacted=True)
    assert ([node.record.redacted for node in graph.nodes], graph.edges) == ([False, True], [])


def test_an_empty_query_orders_by_salience(memory, clock):
    memory.remember("pinned", pinned=True)
    for text in ("old", "recent"):
        memory.remember(text)
        clock.advance(days=100)
    assert texts(memory.recall_graph("")) == ["pinned", "recent", "old"]
    assert texts(memory.recall_graph("old", roots=1, min_salience=0.9)) == ["pinned"]


def test_a_shared_bucket_brings_its_own_neighbours(memory, chain):
    reader = memory.scope(user="u", also=memory)
    reader.remember("mine")
    assert texts(reader.recall_graph("zebra", roots=1)) == ["zebra crossing", "second"]
