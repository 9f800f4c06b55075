from datetime import UTC, datetime

import pytest

from mnemeter import InvalidInput

NOTES = [
    "The Hotel Borgo has no lift, and its rooms face a noisy street.",
    "The second invoice was paid in April.",
    "One of the printers is out of toner.",
    "The wifi password for the studio is on the fridge.",
]


@pytest.fixture
def ada(open_memory):
    view = open_memory(embedder="default").scope(user="ada")
    view.remember_many([{"text": text} for text in NOTES])
    return view


def chat(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def test_what_is_in_the_prompt_is_not_recalled(memory):
    history = chat("I can't eat peanuts. My token is ghp_" + "a1B2" * 9, "No peanuts, then.")
    memory.add_messages(history, thread="now")
    [earlier] = memory.add_messages(chat("Are peanuts a legume?"), thread="before")
    assert [hit.id for hit in memory.recall("peanuts", history=history)] == [earlier.id]
    assert memory.load_context("peanuts", history=history).ids == (earlier.id,)
    assert len(memory.recall("peanuts", history=[])) == 3
    assert len(memory.recall("peanuts", thread="now")) == 2
    with pytest.raises(InvalidInput, match="must be a list"):
        memory.recall("peanuts", history="hello")


def test_a_follow_up_is_read_with_the_history_and_a_new_subject_without(ada):
    history = chat("Which hotels are near the venue?", "Hotel Alba and Hotel Borgo.")
    assert ada.recall("and the second one?")[0].text != NOTES[0]
    for given in (history, [*history, *chat("and the second one?")]):
        assert ada.recall("and the second one?", history=given)[0].text == NOTES[0]
    assert ada.recall("Where is the wifi password?", history=history)[0].text == NOTES[3]


def test_last_time_is_the_conversation_before_this_one(ada, clock):
    ada.add_messages(
        chat("Last time we discussed the garden budget.", "Yes, 900 for the garden."), thread="a"
    )
    clock.advance(days=3)
    last = ada.add_messages(chat("Help me plan a trip to Crete.", "Start in Chania."), thread="b")
    clock.advance(days=3)
    ada.add_messages(history := chat("Hello again.", "Hello!"), thread="c")
    question = "what did we discuss last time?"
    assert [hit.id for hit in ada.recall(question, history=history)] == [turn.id for turn in last]
    text = ada.load_context(question, thread="c", relevant_only=True).text
    assert ("Crete" in text, "garden" in text) == (True, False)
    assert "garden" in ada.recall("what did we say last time about the garden?", history=history)[0].text


@pytest.mark.parametrize("shape", ["{paste}\n\n{ask}", "{ask}\n{paste}", "{paste} {ask}"])
def test_a_question_beside_a_long_paste_is_found(ada, shape):
    paste = " ".join(f"Invoice {n} for printer toner was paid in April by the hotel." for n in range(60))
    assert ada.recall(shape.format(paste=paste, ask="Where is the wifi password?"))[0].text == NOTES[3]


def test_a_context_shows_gaps_and_the_callers_dates(memory):
    late = datetime(2026, 2, 1, 23, 30, tzinfo=UTC)
    messages = chat(
        "Is the kiln hot enough? It reads 900.", "Wait an hour.", "Fine.", "Open the kiln at dawn."
    )
    stored = memory.add_messages([message | {"at": late} for message in messages], thread="t")
    in_prompt = messages[2:3]
    text = memory.load_context("kiln", min_score=0, history=in_prompt, timezone="Asia/Tokyo").text
    said = [f"{turn.role}: {turn.text}" for turn in stored]
    assert "\n".join(["[Mon 2026-02-02]", said[0], said[1], "[…]", said[3]]) in text
    assert "[Sun 2026-02-01]" in memory.load_context("kiln").text
    with pytest.raises(InvalidInput, match="not a time zone"):
        memory.load_context("kiln", timezone="Mars/Olympus")


def test_code_survives_a_context_and_its_block_is_still_known(memory):
    code = "make && ./a.out < in > out # &amp; #include <memory> <project><a/></project>"
    memory.remember(code)
    text = memory.load_context("make").text
    assert code in text
    assert [turn.text for turn in memory.add_messages(chat(f"{text}\nHello"), thread="t")] == ["Hello"]
