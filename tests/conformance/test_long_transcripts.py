"""A long transcript takes short cuts, which must not show."""

from dataclasses import FrozenInstanceError

import pytest

from mnemeter import Record
from mnemeter.write import conversation


def turn(number, **more):
    return {"role": ("user", "assistant")[number % 2], "content": f"Line {number}"} | more


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(conversation, "_BLOCK", 4)
    monkeypatch.setattr(conversation, "_marked", {})


def test_resent_records_are_those_that_get_returns(open_memory, clock):
    view = open_memory().scope(user="ada", project="shop")
    transcript = [
        *map(turn, range(4)),
        turn(4, name="Ana", id="m4", at="2020-01-02T03:04Z"),
        turn(5, tags=["a"], metadata={"n": 1}),
        turn(6, content="The key is ghp_" + "a1B2" * 9),
    ]
    first = view.add_messages(transcript, thread="t")
    clock.advance(days=9)
    view.reinforce(first[0].id)
    view.pin(first[1].id)
    view.erase(first[2].id)
    view.add_messages([*transcript, turn(7)], thread="t", sensitivity="high")
    clock.advance(days=9)
    records = view.add_messages([*transcript, turn(7), turn(8)], thread="t")
    assert type(records) is list and {type(record) for record in records} == {Record}
    assert len(records) == 8 and "Line 2" not in [record.text for record in records]
    assert [record.to_dict() for record in records] == [view.get(one.id).to_dict() for one in records]
    assert records[5].masked == ("github_token",) and records[2].salience < 1
    records[2].metadata["mine"] = records[2].payload["mine"] = True
    assert records[-1].metadata == records[-1].payload == {}
    with pytest.raises(FrozenInstanceError):
        records[2].text = "other"


@pytest.mark.parametrize(
    "change", [{"content": "Other"}, {"role": "tool"}, {"name": "Bo"}, {"at": "2021-01-01T00:00Z"}]
)
def test_a_change_inside_a_known_block_is_stored(memory, change):
    transcript = [turn(number, at="2020-01-01T00:00Z") for number in range(12)]
    memory.add_messages(transcript, thread="t")
    transcript[5] |= change
    memory.add_messages(transcript, thread="t")
    assert len(memory.list()) == 13


def test_remembered_blocks_are_bounded_and_hold_no_text(memory, monkeypatch):
    monkeypatch.setattr(conversation, "_MOST_BLOCKS", 3)
    transcript = [turn(number, name="Ana") for number in range(20)]
    assert memory.add_messages(transcript, thread="t") == memory.add_messages(transcript, thread="t")
    assert 0 < len(conversation._marked) <= 3
    assert {type(part) for marks in conversation._marked.values() for mark in marks for part in mark} == {
        int,
        type(None),
    }


@pytest.mark.parametrize(("identity", "copies"), [(None, 2), ("m1", 1)])
def test_a_message_that_format_3_masked_otherwise_is_stored_once_more_at_most(memory, identity, copies):
    transcript = [turn(number) for number in range(6)]
    transcript[1] |= {"content": "Time to first token: [masked:secret]", "id": identity}
    memory.add_messages(transcript, thread="t")
    transcript[1]["content"] = "Time to first token: 1200ms"
    for number in range(6, 9):
        transcript.append(turn(number))
        memory.add_messages(transcript, thread="t")
    assert len(memory.list()) == 8 + copies
