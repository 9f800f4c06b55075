import pytest

from mnemeter import ALL, InvalidInput, NotFound


def test_erase_takes_every_revision_even_from_the_past(memory, clock, seen):
    old = memory.remember("note old", key="k")
    clock.advance(days=1)
    assert memory.erase(memory.remember("note new", key="k").id) == 2
    assert seen(memory, as_of=old.created_at) == []
    with pytest.raises(NotFound):
        memory.get(old.id)


def test_erase_all_takes_exactly_what_the_view_owns(memory, seen):
    user, other = memory.scope(user="u"), memory.scope(user="u2")
    shop = user.scope(project="shop")
    for view in (user, other, shop, user.scope(project="blog")):
        view.remember("note")
    for thread in "ab":
        shop.add_messages([{"role": "user", "content": f"note {n}"} for n in range(170)], thread=thread)
    assert shop.erase_all(thread="a") == 170
    assert shop.erase_all() == 171
    assert seen(user.scope(project=ALL)) == ["note", "note"]
    assert user.erase_all() == 2
    assert user.erase_all() == 0
    assert seen(user.scope(project=ALL)) == []
    assert seen(other) == ["note"]


def test_an_unscoped_view_refuses_erase_all(memory, seen):
    memory.remember("note")
    with pytest.raises(InvalidInput, match="unscoped"):
        memory.erase_all()
    assert seen(memory) == ["note"]


def test_erase_all_spares_what_the_view_cannot_see(memory, seen):
    user = memory.scope(user="u")
    user.remember("note")
    user.remember("note secret", sensitivity="high")
    assert user.scope(max_sensitivity="low").erase_all() == 1
    assert seen(user) == ["note secret"]


def test_erase_user_spans_agents_and_projects_of_one_tenant(memory, seen):
    doomed = [memory.scope(user="u", **rest) for rest in ({}, {"agent": "a"}, {"project": "p"})]
    spared = [memory, memory.scope(user="u2"), memory.scope(tenant="t", user="u")]
    for view in doomed + spared:
        view.remember("note")
    for view, user in ((spared[1], "u"), (doomed[1], "u"), (memory, None), (memory, "")):
        with pytest.raises(InvalidInput):
            view.erase_user(user)
    assert memory.erase_user("u") == 3
    assert [seen(view) for view in doomed + spared] == [[]] * 3 + [["note"]] * 3


def turns(view, *texts, thread="t"):
    return view.add_messages([{"role": "user", "content": text} for text in texts], thread=thread)


def test_erase_takes_what_derives_only_from_it_without_counting_the_hidden(memory, seen):
    gone, kept = turns(memory, "note gone", "note kept")
    fact = memory.remember("note fact", evidence=[gone.id])
    secret = memory.remember("note secret", evidence=[fact.id], sensitivity="high")
    memory.supersede(secret.id, "note reworded")
    memory.supersede(fact.id, "note independent", evidence=[kept.id])
    shared = memory.remember("note shared", evidence=[gone.id, kept.id])
    assert memory.scope(max_sensitivity="low").erase(gone.id) == 2
    assert seen(memory) == ["note independent", "note kept", "note shared"]
    assert len(memory.list(retired=True)) == 3
    assert [source["ref"] for source in memory.get(shared.id).provenance] == [kept.id]


def test_erase_with_sources_takes_the_turns_and_their_other_facts(memory, seen):
    cited, _ = turns(memory, "note cited", "note kept")
    fact, _ = (memory.remember(text, evidence=[cited.id]) for text in ("note a", "note b"))
    assert memory.erase(fact.id, sources=True) == 3
    assert seen(memory) == ["note kept"]


def test_a_fork_outlives_its_original(memory, seen):
    original = memory.remember("note")
    memory.fork(original.id, "note fork")
    assert memory.erase(original.id) == 1
    assert seen(memory) == ["note fork"]


def test_an_entity_goes_with_its_last_mention(memory):
    def held():
        return sorted(record.type for record in memory.list(retired=True))

    observed = [
        memory.capture("observation", {"subject": "Ann", "predicate": predicate, "object": "tea"}).record
        for predicate in ("likes", "sells")
    ]
    (entity,) = memory.list(types=["entity"])
    memory.supersede(entity.id, "Ann Lee")
    assert memory.erase(observed[0].id) == 2
    assert held() == ["entity", "entity", observed[1].type, "semantic"]
    assert memory.erase(observed[1].id) == 4
    assert held() == []
