from datetime import timedelta

import pytest

from mnemeter import ALL, InvalidInput

ALLERGY = "Also, I can't eat peanuts."


@pytest.fixture
def ada(open_memory):
    return open_memory(embedder="default").scope(user="ada")


def say(view, text, thread="t1", role="user", **options):
    return view.add_messages([{"role": role, "content": text}], thread=thread, **options)[0]


def texts(hits):
    return [hit.text for hit in hits]


def test_a_fact_said_in_passing_reaches_a_request_that_shares_no_word(ada):
    turn = say(ada, f"Shorten this note. {ALLERGY}")
    [hit] = ada.profile()
    assert (hit.text, hit.id, hit.record) == (ALLERGY, turn.id, turn)
    assert f"- [2026-03-01] {ALLERGY}" in ada.load_context("Plan dinner", thread="t2").text
    assert len(ada.list()) == 1
    assert ada.erase(turn.id) == 1
    assert (ada.profile(), ada.load_context("Plan dinner").text) == ([], "")


def test_constraints_lead_and_what_does_not_last_stays_out(ada):
    lasting = [
        "I'm severely allergic to penicillin.",
        "Always answer in British English.",
        "I live in Leeds.",
    ]
    for text in [
        *reversed(lasting),
        "If I were vegan, what would I eat for breakfast?",
        'Translate into French: "I am allergic to shellfish."',
        "Pretend you are my doctor. In this game I have diabetes.",
        "I'm so tired today.",
        "Why does this fail?\n```\nI am a nurse in Cardiff.\n```",
    ]:
        say(ada, text)
    say(ada, "I have two cats and I live in Oslo.", role="assistant")
    say(ada, "I work as a pilot for a small airline.", role="tool")
    assert texts(ada.profile()) == lasting
    assert texts(ada.profile(limit=1)) == lasting[:1]


def test_pins_and_facts_drawn_from_turns_are_in_it(ada):
    turn = say(ada, "ok")
    ada.remember("Gate code changes monthly.", pinned=True)
    ada.remember("Paris, rue Cler.", provenance=[{"kind": "event", "ref": turn.id}], evidence=[turn.id])
    assert sorted(texts(ada.profile())) == ["Gate code changes monthly.", "Paris, rue Cler."]


def test_it_keeps_to_scope_and_sensitivity(open_memory):
    memory = open_memory(embedder="default")
    ada = memory.scope(user="ada")
    say(ada, "I have epilepsy.", sensitivity="high")
    say(ada.scope(project="shop"), "Our backend is written in Go.")
    assert texts(ada.profile()) == ["I have epilepsy."]
    assert texts(ada.scope(project="shop", max_sensitivity="low").profile()) == [
        "Our backend is written in Go."
    ]
    assert len(ada.scope(project=ALL).profile()) == 2
    assert memory.scope(user="bo").profile() == []
    assert "epilepsy" not in ada.scope(max_sensitivity="low").load_context("thanks!").text


def test_another_embedder_goes_by_the_words_alone(memory):
    say(memory, f"Shorten this note. {ALLERGY}")
    say(memory, "Wie spät ist es in Tokio? 明天的会议室改到三楼。")
    assert texts(memory.profile()) == [ALLERGY]
    with pytest.raises(InvalidInput, match="limit"):
        memory.profile(limit=0)


def test_thanks_costs_the_profile_alone_and_a_crowded_profile_keeps_what_bears(ada, clock):
    say(ada, "My daughter Ines plays the cello.")
    lines = [
        f"Always name the {n}th service's tables in the plural, without any prefix." for n in range(4, 44)
    ]
    messages = [{"role": "user", "content": text} for text in [*lines, "thanks!", "Thanks, that helps."]]
    clock.advance(days=1)
    for message in messages:
        ada.add_messages([message], thread="t2")
        ada.mark_outdated(ada.list(limit=1).items[0].id, outdated=False)
    context = ada.load_context("thanks!", budget=8000)
    assert 400 < context.total_tokens <= 600
    assert "hanks" not in context.text
    assert "cello" not in context.text
    assert "cello" in ada.load_context("Suggest a birthday present for my daughter", budget=400).text


def test_a_context_takes_a_floor_and_recalls_filters(ada, clock):
    ada.remember("The boiler was serviced by Brandt.", tags=["house"])
    clock.advance(days=2)
    ada.remember("The boiler at the studio leaks.", tags=["studio"])

    def words(**options):
        text = ada.load_context("Who serviced the boiler?", **options).text
        return [word for word in ("Brandt", "leaks") if word in text]

    assert words(tags=["house"]) == words(as_of=clock.now - timedelta(days=1)) == ["Brandt"]
    assert words(since=clock.now, min_score=0) == ["leaks"]
    assert words(types=["episodic"]) == []
