import pytest

from mnemeter import ALL, Conflict, Decay, InvalidInput, NotFound

HOURLY = Decay(half_life=3600)


def lift(memory, query="note"):
    return memory.recall(query)[0].signals.get("lift_feedback", 0)


def test_salience_halves_each_half_life_however_often_it_is_touched(memory, clock):
    touched, left = (memory.remember(text, decay=HOURLY) for text in ("note a", "note b"))
    for _ in range(3):
        clock.advance(hours=1)
        memory.prune()
        memory.penalize(touched.id, 0)
    assert [memory.get(one.id).salience for one in (touched, left)] == pytest.approx([1 / 8, 1 / 8])


def test_feedback_starts_from_the_faded_salience_and_stays_between_floor_and_one(memory, clock):
    record = memory.remember("note", decay=Decay(half_life=3600, floor=0.1, gain=0.3))
    clock.advance(hours=1)
    raised = memory.reinforce(record.id)
    assert (raised.salience, raised.reinforced_at) == (pytest.approx(0.8), clock.now)
    assert memory.reinforce(record.id).salience == 1
    assert memory.penalize(record.id, 0.25).salience == 0.75
    assert memory.penalize(record.id, 7).salience == 0.1


def test_a_pin_holds_salience_and_unpinning_resumes_from_there(memory, clock):
    record = memory.remember("note", decay=HOURLY)
    clock.advance(hours=1)
    assert memory.pin(record.id).pinned
    clock.advance(days=9)
    assert memory.pin(record.id, False).salience == 0.5
    clock.advance(hours=1)
    assert memory.get(record.id).salience == 0.25


def test_feedback_reorders_fresh_records_in_every_process(memory, open_memory):
    for city in ("Oslo", "Lima"):
        memory.remember(f"The office is in {city}.")
    other = open_memory()
    first, second = other.recall("where is the office?")
    assert "lift_feedback" not in first.signals
    memory.reinforce(second.id)
    assert other.recall("where is the office?")[0].id == second.id
    memory.penalize(second.id, 0.5)
    assert other.recall("where is the office?")[0].id == first.id


def test_the_lift_is_bounded_and_fades(memory, clock):
    record = memory.remember("note", decay=HOURLY)
    for _ in range(30):
        memory.reinforce(record.id)
    assert 2.4 < lift(memory) <= 2.5
    clock.advance(hours=3)
    assert 0 < lift(memory) < 1.2
    clock.advance(days=3)
    assert lift(memory) == 0
    memory.penalize(record.id, 1e9)
    assert -2.5 <= lift(memory) < -2.4


def test_feedback_survives_in_packed_segments(memory, open_memory):
    record = memory.remember("note")
    memory.reinforce(record.id)
    before = lift(memory)
    memory.add_messages([{"role": "user", "content": f"filler {n}"} for n in range(1030)], thread="t")
    assert lift(open_memory()) == before > 0


def test_neither_age_nor_a_popular_rival_hides_the_only_answer(memory, clock):
    answer = memory.remember("The wifi password is in the blue folder.", decay=HOURLY)
    rival = memory.remember("Lunch is at noon.")
    before = memory.recall("wifi password")
    clock.advance(days=3650)
    assert [hit.score for hit in memory.recall("wifi password")] == [hit.score for hit in before]
    for _ in range(10):
        memory.reinforce(rival.id)
    assert memory.recall("wifi password")[0].id == answer.id


@pytest.mark.parametrize("amount", [-1, float("nan"), float("inf"), "1", True, None])
def test_a_bad_penalty_is_refused(memory, amount):
    with pytest.raises(InvalidInput, match="amount"):
        memory.penalize(memory.remember("note").id, amount)


def test_feedback_needs_a_current_record_that_the_view_may_change(memory):
    old = memory.remember("note one", key="k")
    new = memory.remember("note two", key="k", sensitivity="high")
    with pytest.raises(Conflict):
        memory.reinforce(old.id)
    for view in (memory.scope(user="other"), memory.scope(max_sensitivity="low")):
        with pytest.raises(NotFound):
            view.pin(new.id)
    with pytest.raises(InvalidInput):
        memory.scope(project=ALL).penalize(new.id, 0.1)


def test_pruning_needs_a_policy_and_has_a_dry_run(memory, clock, seen, open_memory):
    record = memory.remember("note", decay=HOURLY)
    clock.advance(days=29)
    memory.set_pruning(below=0.1)
    assert memory.prune() == []
    clock.advance(days=1)
    assert [one.id for one in memory.prune(dry_run=True)] == [record.id]
    memory.set_pruning(below=None)
    assert (memory.prune(), seen(memory)) == ([], ["note"])
    memory.set_pruning(below=0.1)
    assert [one.id for one in open_memory().prune()] == [record.id]
    assert seen(memory) == []


def test_pruning_spares_what_is_protected_or_outside_the_policy(memory, clock):
    shop = memory.scope(project="shop")
    shop.remember("pinned", decay=HOURLY, pinned=True)
    shop.remember("exempt", decay=Decay(half_life=3600, prunable=False))
    shop.remember("floored", decay=Decay(half_life=3600, floor=0.5))
    shop.remember("another type", type="episodic", decay=HOURLY)
    shop.remember("secret", sensitivity="high", decay=HOURLY)
    shop.remember("history", key="k")
    shop.remember("current", key="k")
    memory.remember("shared", decay=HOURLY)
    shop.remember("faded before", key="gone", decay=HOURLY)
    shop.remember("faded", key="gone", decay=HOURLY)
    shop.scope(max_sensitivity="low").set_pruning(below=0.1, types=["semantic"])
    clock.advance(days=31)
    assert memory.prune() == []
    assert [record.text for record in shop.prune()] == ["faded before", "faded"]


def test_a_fact_outlives_its_pruned_source(memory, clock):
    turn = memory.add_messages([{"role": "user", "content": "We use MySQL."}], thread="t")[0]
    fact = memory.remember("The shop uses MySQL.", evidence=[turn.id])
    memory.set_pruning(below=0.5, types=["episodic"])
    clock.advance(days=90)
    assert [record.id for record in memory.prune()] == [turn.id]
    assert turn.id not in str(memory.get(fact.id).to_dict())


@pytest.mark.parametrize("bad", [{"below": 2}, {"min_age_days": -1}, {"types": ["fact"]}, {"types": []}])
def test_a_bad_policy_is_refused(memory, bad):
    with pytest.raises(InvalidInput):
        memory.set_pruning(**{"below": 0.1} | bad)
