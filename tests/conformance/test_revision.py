from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import product

import pytest

from mnemeter import Conflict, InvalidInput, NotFound
from mnemeter.write import revision

VERBS = {
    "supersede": lambda view, id: view.supersede(id, "note next"),
    "fork": lambda view, id: view.fork(id, "note next"),
    "merge": lambda view, id: view.merge([id], "note next"),
    "contest": lambda view, id: view.contest(id),
    "retract": lambda view, id: view.retract(id),
}


def turn(view, text="note turn"):
    return view.add_messages([{"role": "user", "content": text}], thread="t")[0]


def test_supersede_inherits_and_is_audited(memory, clock, seen):
    old = memory.remember("note a", key="k", tags=["x"], metadata={"n": 1}, sensitivity="high", pinned=True)
    then = clock.advance(days=2) - timedelta(days=1)
    new = memory.scope(project="p").supersede(old.id, "note b", reason="moved", actor="ann", at=then)
    for name in ("key", "tags", "metadata", "sensitivity", "pinned", "scope"):
        assert getattr(new, name) == getattr(old, name)
    assert new.at == then
    assert seen(memory) == ["note b"]
    assert [version.status for version in memory.history(old.id)] == ["superseded", "active"]
    assert [(entry.action, entry.at, entry.actor, entry.reason) for entry in memory.audit(old.id)] == [
        ("create", old.created_at, None, None),
        ("revise", then, "ann", "moved"),
    ]
    assert [entry.action for entry in memory.audit(new.id)] == ["create"]
    assert memory.remember("note b", key="k", sensitivity="high").id == new.id


def test_a_replacement_drops_what_held_for_the_old_text(memory):
    old = memory.remember("note Oslo", triple=("ann", "lives_in", "Oslo"), evidence=[turn(memory).id])
    new = memory.supersede(old.id, "note Rome")
    assert "Oslo" not in str(new.to_dict())
    assert new.provenance == ()


@pytest.mark.parametrize(("first", "second"), list(product(["supersede", "merge", "retract"], VERBS)))
def test_retirement_is_final(memory, first, second):
    id = memory.remember("note").id
    VERBS[first](memory, id)
    before = memory.list(retired=True).items, memory.audit(id)
    with pytest.raises(Conflict, match="already"):
        VERBS[second](memory, id)
    assert (memory.list(retired=True).items, memory.audit(id)) == before


@pytest.mark.parametrize("verb", VERBS)
def test_episodes_are_never_revised(memory, verb):
    with pytest.raises(InvalidInput, match="episode"):
        VERBS[verb](memory, turn(memory).id)


def test_of_racing_supersessions_one_wins(open_memory, seen):
    views = [open_memory() for _ in range(4)]
    id = views[0].remember("note").id
    with ThreadPoolExecutor(4) as pool:
        errors = [job.exception() for job in [pool.submit(view.supersede, id, "note b") for view in views]]
    assert sorted(type(error).__name__ for error in errors) == ["Conflict"] * 3 + ["NoneType"]
    assert seen(views[0]) == ["note b"]


def test_a_merge_that_fails_half_way_changes_nothing(memory, monkeypatch, seen):
    ids = [memory.remember(text).id for text in ("note a", "note b")]
    real = revision.merge_row

    def fail_on_second(session, bucket, old, new, change):
        if old.id == ids[1]:
            raise KeyboardInterrupt
        real(session, bucket, old, new, change)

    monkeypatch.setattr(revision, "merge_row", fail_on_second)
    with pytest.raises(KeyboardInterrupt):
        memory.merge(ids, "note c")
    assert seen(memory) == ["note a", "note b"]


def test_merge_keeps_the_strictest_scope_and_all_tags(memory):
    shop = memory.scope(project="shop")
    ids = [memory.remember("a", tags=["x"]).id, shop.remember("b", tags=["y"], sensitivity="high").id]
    merged = shop.merge(ids, "c")
    assert (merged.scope.project, merged.sensitivity, merged.tags) == ("shop", "high", ("x", "y"))
    assert [version.status for version in shop.history(merged.id)] == ["merged", "merged", "active"]


def test_keys_stay_single_valued(memory):
    shop = memory.scope(project="shop")
    wide, other = memory.remember("a", key="k"), memory.remember("b", key="j")
    assert memory.fork(wide.id, "c").key is None
    with pytest.raises(InvalidInput, match="different keys"):
        memory.merge([wide.id, other.id], "d")
    shop.remember("e", key="k")
    with pytest.raises(Conflict, match="another value"):
        shop.merge([wide.id, shop.remember("f").id], "g")


def test_bad_arguments_are_refused(memory):
    id = memory.remember("note").id
    for call in (
        lambda: memory.merge([], "x"),
        lambda: memory.supersede(id, " "),
        lambda: memory.retract(id, reason=3),
        lambda: memory.contest(id, by=id),
    ):
        with pytest.raises(InvalidInput):
            call()
    with pytest.raises(NotFound):
        memory.contest(id, by="a rumour")
    assert len(memory.audit(id)) == 1


def test_as_of_shows_the_status_of_the_time(memory, clock):
    record = memory.remember("note")
    disputed = clock.advance(days=1)
    memory.contest(record.id, at=record.at)
    assert memory.recall("note")[0].contested
    clock.advance(days=1)
    memory.retract(record.id)
    assert memory.recall("note") == []
    for moment, status in ((record.at, "active"), (disputed, "contested")):
        (hit,) = memory.recall("note", as_of=moment)
        assert (hit.record.status, hit.record.retired_at) == (status, None)
        assert hit.contested == (status == "contested")
        assert [one.status for one in memory.list(as_of=moment)] == [status]
    assert [entry.action for entry in memory.audit(record.id)] == ["create", "revise", "delete"]


def test_a_turn_is_outdated_once_no_current_fact_cites_it(memory, clock):
    def outdated(**options):
        return memory.recall("note", types=["episodic"], **options)[0].outdated

    source = turn(memory)
    assert not outdated()
    first, second = (memory.remember(text, evidence=[source.id]) for text in "ab")
    clock.advance(days=1)
    memory.retract(first.id)
    merged = memory.merge([second.id], "c")
    assert not outdated()
    memory.supersede(merged.id, "d")
    assert outdated()
    assert not outdated(as_of=source.created_at)
    for fact in (first, second):
        memory.erase(fact.id)
    assert outdated()
    assert len(memory.audit(source.id)) == 1
    fresh = memory.remember("e", evidence=[source.id])
    assert not outdated()
    memory.erase(fresh.id)
    assert outdated()
