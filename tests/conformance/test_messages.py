import random
from collections import Counter

import pytest

from mnemeter import InvalidInput


def messages(call):
    """Each word is a message: `text`, `text#id` or `text@day`."""
    for word in call.split():
        rest, _, day = word.partition("@")
        text, _, identity = rest.partition("#")
        at = f"2026-01-0{day}T00:00Z" if day else None
        yield {"role": "user", "content": text, "id": identity or None, "at": at}


def send(view, call, thread="t"):
    return view.add_messages(list(messages(call)), thread=thread)


def held(view, thread="t"):
    return " ".join(record.text for record in reversed(view.list(thread=thread, limit=10_000).items))


CASES = {
    "whole transcript": ("a | a b | a b c d", "a b c d"),
    "sliding window": ("a b c | b c d | d e f", "a b c d e f"),
    "second ok in a transcript": ("a ok | a ok ok | a ok ok ok", "a ok ok ok"),
    "second ok alone": ("ok | b | ok", "ok b ok"),
    "lone retry": ("a | ok | ok", "a ok"),
    "batch retry": ("a b | c d | c d", "a b c d"),
    "lone, other id": ("ok#1 | ok#2 | ok#1", "ok ok"),
    "lone, other time": ("ok@1 | ok@2 | ok@2 | ok@1", "ok ok"),
    "second ok with a shared date": ("ok@1 | b@1 | ok@1", "ok b ok"),
    "repeated exchange in a transcript": ("p q | p q p q | p q p q p q", "p q p q p q"),
    "repeated exchange alone": ("a b | p q | c d | p q", "a b p q c d p q"),
    "same question, new answer": ("go a | go b", "go a go b"),
    "window that echoes the past": ("a b c x | c x a | x a b | a b c", "a b c x a b c"),
    "late replay": ("a b c d e | a b | b c d", "a b c d e"),
    "regenerated, then continued": ("a b c d | a b c D | a b c D e", "a b c d D e"),
    "regenerated, then a window": ("a b c d | a b c D | c D e", "a b c d D e"),
    "two edits": ("a b c d | a b c D e | a b c D E | a b c D E f", "a b c d D e E f"),
    "edit equal to the last message": ("a b c d ok | a b c ok", "a b c d ok ok"),
    "back to the first branch": ("a b c d | a b c D | a b c d e | d e f", "a b c d D e f"),
    "reaches further back": ("c d | a b c d e | a b c d e f", "c d a b e f"),
    "reaches back, then a window": ("c d | a b c d | d e | a b c d e", "c d a b e"),
    "mixed ids": ("a#1 b | a#1 b c#2 d | b c#2 d e", "a b c d e"),
    "mixed ids, late replay": ("x a#1 b c d | a#1 b", "x a b c d"),
    "an id outweighs its text": ("a#1 b | A#1 b c", "a b c"),
    "an id twice in a call": ("a#1 a#1 a#2", "a a"),
}
TRIMMED = {
    "early edit": ("a b c d e | a B c d e f | a B c d e f g", "a b c d e B f g"),
    "first message edited": ("a b c | A b c | A b c d", "a b c A d"),
    "late edit": ("a b c d e | a b c D e | a b c D e f", "a b c d e D f"),
    "edited twice, then a window": ("a b c d e | a B c d e | a X c d e | d e f", "a b c d e B X f"),
    "edit undone": ("a b c d e | a B c d e | a b c d e f", "a b c d e B f"),
    "edit and a new answer": ("a b c d e f | a B c d e F", "a b c d e f B F"),
    "deleted": ("a b c d e | a c d e | a b c e f | a b c e f g", "a b c d e f g"),
    "inserted": ("a b c d | a x b c d | a x b c y d e", "a b c d x y e"),
    "inserted ok": ("a ok b c d | a ok b ok c d", "a ok b c d ok"),
    "moved": ("a b c d e f | a c b d e f g", "a b c d e f g"),
    "pinned opening": ("a b c d e | a d e f | a e f g", "a b c d e f g"),
    "summaries": ("S a | T a b | U a b c | V b c d | V b c d | V c d e", "S a T b U c V d e"),
    "only the summary changes": ("S a b c | T a b c | U a b c | b c d", "S a b c T U d"),
    "summary, then ok again": ("a ok b c d | S b c d ok | T c d ok ok", "a ok b c d S ok T ok"),
    "whole again after summaries": ("a b c | S b c d | T c d e | a b c d e f", "a b c S d T e f"),
    "late replay of a summary": ("a b c | S a b c d | T c d e f | S a b c d", "a b c S d T e f"),
    "edit among equals": ("k k k k k k | k k X k k k k | k k X k k k k k", "k k k k k k X k k"),
    "batches of one pattern": ("a k b k c k | d k e k f k", "a k b k c k d k e k f k"),
    "a batch that echoes three": ("p q r a b | c d e p q r f g", "p q r a b c d e p q r f g"),
}


@pytest.mark.parametrize(("calls", "expected"), CASES.values(), ids=CASES)
def test_alignment(memory, calls, expected):
    for call in calls.split("|"):
        assert len(send(memory, call)) == len(call.split())
    assert held(memory) == expected


def test_trimmed_and_edited_transcripts(memory):
    for name, (calls, expected) in TRIMMED.items():
        for call in calls.split("|"):
            assert [record.text for record in send(memory, call, name)] == call.split(), name
        assert held(memory, name) == expected, name


@pytest.mark.parametrize("seed", range(8))
def test_a_transcript_with_edits_and_retries_stores_each_turn_once(memory, seed):
    chance = random.Random(seed)
    transcript = ["hello", "hi", "start"]
    expected = list(transcript)
    for turn in range(25):
        added = chance.choices(["ok", "yes"], k=chance.randint(0, 2))
        if turn and chance.random() < 0.3:
            del transcript[chance.randint(3, len(transcript)) :]
            added.insert(0, f"edit{turn}")
        transcript += added
        expected += added
        assert [record.text for record in send(memory, " ".join(transcript))] == transcript
    assert held(memory).split() == expected


def said(role, text):
    return {"role": role, "content": text}


def count(view):
    return len(view.list(limit=10_000))


@pytest.mark.parametrize("words", [None, ["yes", "no", "ok", "why"]], ids=["varied", "four words"])
def test_a_rewritten_summary_with_the_last_twenty(memory, words):
    chance, history = random.Random(0), []
    for turn in range(16):
        for role in ("user", "assistant"):
            history.append(said(role, chance.choice(words) if words else f"{role} says {turn}"))
        call = [said("user", f"Summary {turn}"), *history[-20:]]
        assert [record.text for record in memory.add_messages(call, thread="t")] == [
            message["content"] for message in call
        ]
        assert count(memory) == 3 * (turn + 1)


@pytest.mark.parametrize("blank", ["", "[cleared]"])
@pytest.mark.parametrize("window", [1000, 12])
def test_old_tool_results_are_blanked(memory, blank, window):
    history = []
    for turn in range(12):
        if history:
            history[-2] = said("tool", blank)
        history += [said("user", f"task {turn}"), said("assistant", "run()"), said("tool", f"result {turn}")]
        history += [said("assistant", "Done.")]
        memory.add_messages(history[-window:], thread="t")
    texts = Counter(record.text for record in memory.list(limit=1000))
    assert texts.pop(blank, 0) <= 11
    assert texts == {"run()": 12, "Done.": 12} | {
        f"{word} {turn}": 1 for word in ("task", "result") for turn in range(12)
    }


def test_a_reminder_that_closes_every_call_is_stored_once(memory):
    for call in ("a yes", "a yes b yes", "b yes c yes"):
        memory.add_messages([*messages(call), said("user", "Remember to answer in French.")], thread="t")
    assert held(memory) == "a yes Remember to answer in French. b yes c yes"


def test_an_agent_may_answer_two_requests_alike(memory):
    for asked in ("Is it up?", "And now?"):
        turn = [
            said("user", asked),
            said("assistant", "ping()"),
            said("tool", "up"),
            said("assistant", "Yes."),
        ]
        memory.add_messages(turn, thread="t")
    assert count(memory) == 8


@pytest.mark.parametrize(("pattern", "place"), [("ok", 7), ("p q", 150), ("p p q", 290)])
def test_a_repetitive_thread_with_one_edit(memory, pattern, place):
    words = (pattern.split() * 306)[:306]
    send(memory, " ".join(words[:300]))
    words[place] = "edited"
    for size in (303, 303, 306):
        send(memory, " ".join(words[:size]))
        assert count(memory) == size + 1


def test_a_pinned_message_is_known_beyond_the_look_back(memory):
    words = [f"w{number}" for number in range(1100)]
    send(memory, " ".join(words))
    send(memory, " ".join([words[0], *words[-5:], "new"]))
    assert count(memory) == 1101


def test_trimming_does_not_restore_an_erased_message(memory):
    memory.erase(send(memory, "a b secret c d e")[2].id)
    for call in ("a B secret c d e", "S secret c d e f", "T secret e f g"):
        assert "secret" not in [record.text for record in send(memory, call)]
    assert held(memory) == "a b c d e B S f T g"


@pytest.mark.parametrize("erased", [False, True])
def test_a_right_guess_at_a_hidden_message_looks_like_a_wrong_one(memory, erased):
    def answer(guess, secret):
        owner = memory.scope(user=guess + secret)
        send(owner, "a b")
        hidden = {"{}#1": f"{secret}#1", "x#{}": f"x#{secret}", "{}@1": f"{secret}@1"}.get(guess, secret)
        [record] = owner.add_messages(list(messages(hidden)), thread="t", sensitivity="high")
        if erased:
            owner.erase(record.id)
        low = owner.scope(max_sensitivity="low")
        return [(one.text, one.sensitivity) for one in send(low, guess.format("1234"))], held(low)

    for guess in ("{}", "a b {}", "{}#1", "x#{}", "{}@1", "S a b {} z"):
        right = answer(guess, "1234")
        assert right == answer(guess, "9999")
        assert len(right[0]) == len(guess.split())


def test_a_low_view_resends_around_hidden_messages(memory):
    low = memory.scope(max_sensitivity="low")
    send(low, "a b")
    memory.add_messages(list(messages("a b H")), thread="t", sensitivity="high")
    send(memory, "a b H c")
    send(low, "a b c d")
    send(memory, "a b H c d e")
    assert held(memory) == "a b H c d e"


def test_a_long_run_of_equal_messages(memory):
    send(memory, "ok " * 1500)
    send(memory, "ok " * 1505)
    assert len(held(memory).split()) == 1505


@pytest.mark.parametrize("call", ["a b c", "a#1 b#2 c#3"])
def test_a_replay_does_not_restore_an_erased_message(memory, call):
    memory.erase(send(memory, call)[1].id)
    assert [record.text for record in send(memory, call + " d")] == ["a", "c", "d"]
    assert memory.erase_all(thread="t") == 3
    send(memory, call)
    assert held(memory) == "a b c"


def test_threads_and_projects_align_apart(memory):
    views = [(memory, "t"), (memory, "u"), (memory.scope(project="p"), "t")]
    assert len({record.id for view, thread in views for record in send(view, "a#1 b", thread)}) == 6


def test_one_bad_message_stores_none(memory):
    with pytest.raises(InvalidInput, match=r"messages\[1\]"):
        send(memory, "a b\0")
    assert held(memory) == ""


def test_provider_shapes(memory):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    records = memory.add_messages(
        [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": " "},
            {"role": "user", "name": "Ana", "content": [{"type": "text", "text": "Look"}, image]},
            {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]},
            {"role": "assistant", "content": [{"type": "tool_use", "name": "g", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "content": "sunny"}]},
        ],
        thread="t",
    )
    assert [(record.role, record.speaker, record.text) for record in records] == [
        ("user", "Ana", "Look\n[image]"),
        ("assistant", None, "[tool call] f({})"),
        ("assistant", None, '[tool call] g({"a": 1})'),
        ("tool", None, "sunny"),
    ]
    assert {record.type for record in records} == {"episodic"}


def test_only_a_tool_result_is_cut(memory):
    huge = "word " * 220_000
    with pytest.raises(InvalidInput, match="limit"):
        memory.add_messages([{"role": "user", "content": huge}], thread="t")
    [record] = memory.add_messages([{"role": "tool", "content": huge}], thread="t")
    assert len(record.text.encode()) <= 2**20
    assert "[cut" in record.text[-50:]
