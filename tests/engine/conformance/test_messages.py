import random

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


@pytest.mark.parametrize(("calls", "expected"), CASES.values(), ids=CASES)
def test_alignment(memory, calls, expected):
    for call in calls.split("|"):
        assert len(send(memory, call)) == len(call.split())
    assert held(memory) == expected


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
