import pytest

from mnemeter import ALL, InvalidInput, NotFound

OLD, NEW, QUESTION = (
    "I live in Ghent, near the station.",
    "We finally moved to Porto last week!",
    "Where do I live?",
)


@pytest.fixture
def ada(open_memory):
    return open_memory(embedder="default").scope(user="ada")


@pytest.fixture
def say(clock):
    def add(view, text, name=None, **options):
        message = {"role": "user", "content": text, "name": name}
        return view.add_messages([message], thread=str(clock.advance(days=1)), **options)[0]

    return add


def standing(view, query=QUESTION, **options):
    return [(hit.id, hit.outdated, hit.replaced_by) for hit in view.recall(query, **options)]


def test_the_news_leads_and_erasing_it_undoes_that(ada, say, clock):
    old = say(ada, OLD)
    before, new = clock.now, say(ada, NEW)
    assert standing(ada) == [(new.id, False, None), (old.id, True, new.id)]
    assert standing(ada, k=1) == [(new.id, False, None)]
    assert standing(ada, "Where did I live before?")[0] == (old.id, True, new.id)
    assert standing(ada, as_of=before) == [(old.id, False, None)]
    assert standing(ada, thread=old.thread) == [(old.id, True, new.id)]
    assert [hit.text for hit in ada.profile()] == [NEW]
    assert f"user (outdated): {OLD}" in ada.load_context(QUESTION).text
    assert ada.get(old.id).status == "active"
    ada.erase(new.id)
    assert standing(ada) == [(old.id, False, None)]
    assert [hit.text for hit in ada.profile()] == [OLD]


def test_a_chain_ends_at_the_latest_and_notes_count(ada, say, clock):
    first, second = say(ada, "I drive a Honda Civic."), say(ada, "Sold the Honda, I drive a Tesla now.")
    clock.advance(days=1)
    note = ada.remember("I switched cars and drive a Volvo now.", key="car")
    found = standing(ada, "What car do I drive?")
    assert found[0] == (note.id, False, None)
    assert set(found[1:]) == {(first.id, True, note.id), (second.id, True, note.id)}


def test_facts_that_can_both_hold_are_left_alone(ada, say):
    pairs = [
        ("The team uses Redis.", "The team uses Kafka."),
        ("I'm allergic to peanuts.", "I'm allergic to shellfish."),
        ("I live in Ghent.", "My sister moved to Porto."),
        ("Batch 41 took 9 minutes.", "Batch 42 took 19 minutes."),
    ]
    for text in (text for side in zip(*pairs, strict=True) for text in side):
        say(ada, text)
    assert [old for old, _ in pairs if any(hit.outdated for hit in ada.recall(old))] == []


def test_no_link_crosses_a_level_a_project_or_a_speaker(ada, say):
    old = say(ada.scope(project="a"), OLD, name="Ada")
    say(ada.scope(project="b"), NEW, name="Ada")
    say(ada, "I moved to Lisbon last month.", name="Bo")
    hidden = say(ada, "I live in Oslo now, I moved in May.", name="Ada", sensitivity="high")
    low = ada.scope(project=ALL, max_sensitivity="low")
    assert (old.id, False, None) in standing(low)
    assert "Oslo" not in low.load_context(QUESTION).text
    assert (old.id, True, hidden.id) in standing(ada.scope(project="a"))


def test_one_change_does_not_outdate_the_rest_of_a_turn(ada, say):
    both = say(ada, f"{OLD} My daughter plays the cello.")
    say(ada, NEW)
    assert standing(ada, "What instrument does my daughter play?")[0] == (both.id, False, None)
    assert "user (partly outdated): I live" in ada.load_context("What instrument does my daughter play?").text


def test_the_caller_overrules_an_inference(ada, say):
    old = say(ada, OLD)
    say(ada, NEW)
    assert ada.mark_outdated(old.id, outdated=False, reason="two homes").id == old.id
    assert (old.id, False, None) in standing(ada)
    assert len(ada.profile()) == 2
    assert "outdated" not in ada.load_context(QUESTION).text
    assert [(one.action, one.reason) for one in ada.audit(old.id)][1:] == [("current", "two homes")]


def test_the_caller_marks_what_nothing_infers(memory, say, clock):
    old = say(memory, "Room booked: Aspen.")
    before, new = clock.now, say(memory, "Birch it is.", sensitivity="high")
    memory.mark_outdated(old.id, by=new.id, reason="Birch is larger", actor="desk")
    assert standing(memory, "room booked") == [(new.id, False, None), (old.id, True, new.id)]
    assert standing(memory, "room booked", as_of=before) == [(old.id, False, None)]
    low = memory.scope(max_sensitivity="low")
    assert standing(low, "room booked") == [(old.id, True, None)]
    assert "Birch" not in low.load_context("room booked").text + str(low.audit(old.id))
    with pytest.raises(NotFound):
        low.mark_outdated(old.id, by=new.id)
    memory.erase(new.id)
    assert standing(memory, "room booked") == [(old.id, True, None)]
    assert "Birch" not in str(memory.audit(old.id))


def test_marks_that_make_no_sense_are_refused_and_a_circle_ends(memory, say):
    one, other = say(memory, "Plan red."), say(memory, "Plan blue.")
    with pytest.raises(InvalidInput, match="itself"):
        memory.mark_outdated(one.id, by=one.id)
    with pytest.raises(InvalidInput, match="leave it out"):
        memory.mark_outdated(one.id, by=other.id, outdated=False)
    memory.mark_outdated(one.id, by=other.id)
    memory.mark_outdated(other.id, by=one.id)
    assert set(standing(memory, "plan")) == {(one.id, True, other.id), (other.id, True, one.id)}
