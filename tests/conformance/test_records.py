from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

from mnemeter import InvalidInput


def test_a_write_is_visible_at_once_to_another_handle(memory, open_memory, seen):
    other = open_memory()
    first = memory.remember("note one", tags=["a"], metadata={"n": [1, {"x": None}]}, confidence=0.5)
    assert other.get(first.id) == first
    assert (first.type, first.sensitivity) == ("semantic", "low")
    assert seen(other) == ["note one"]
    memory.remember("note two")
    memory.erase(first.id)
    assert seen(other) == ["note two"]


def test_an_exact_repeat_is_reused_and_adds_its_tags(memory, seen):
    first = memory.remember("note", tags=["a"])
    assert memory.remember("note", tags=["b"]).id == first.id
    assert seen(memory, tags=["a", "b"]) == ["note"]


@pytest.mark.parametrize(
    "change",
    [
        {"text": "Batch 42 took 19 minutes"},
        {"text": "batch 41 took 9 minutes"},
        {"type": "episodic"},
        {"key": "k"},
        {"sensitivity": "high"},
        {"at": datetime(2020, 1, 1, tzinfo=UTC)},
    ],
)
def test_any_difference_makes_a_new_record(memory, change):
    text = {"text": "Batch 41 took 9 minutes"}
    assert memory.remember(**text).id != memory.remember(**text | change).id
    assert len(memory.list().items) == 2


def test_a_then_b_then_a_ends_on_a_and_as_of_shows_each(memory, clock, seen):
    start = clock()
    written = []
    for text in ("note A", "note B", "note A"):
        clock.advance(days=1)
        written.append(memory.remember(text, key="slot"))
        assert seen(memory) == [text]
    assert [memory.get(record.id).status for record in written] == ["superseded", "superseded", "active"]
    assert seen(memory, as_of=start) == []
    for record in written:
        assert seen(memory, as_of=record.created_at) == [record.text]


def test_times_are_instants(memory, seen):
    memory.remember("note", at=datetime(2025, 5, 2, 0, 30, tzinfo=timezone(timedelta(hours=9))))
    instant = datetime(2025, 5, 1, 15, 30, tzinfo=UTC)
    assert seen(memory, since=instant, until=instant) == ["note"]
    assert seen(memory, since=instant + timedelta(microseconds=1)) == []
    assert seen(memory, until=instant - timedelta(microseconds=1)) == []
    assert seen(memory, as_of=instant) == []


def test_expiry_hides_and_does_not_erase(memory, clock, seen):
    record = memory.remember("note", expires=clock() + timedelta(days=1))
    assert seen(memory) == ["note"]
    clock.advance(days=1)
    assert seen(memory) == []
    assert memory.get(record.id).text == "note"
    assert seen(memory, as_of=record.created_at) == ["note"]
    assert memory.remember("note").id != record.id


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (3, [1]),
        (3.0, [1]),
        ("3", [3]),
        (True, [4]),
        (None, [5]),
        ({"in": [1, "3"]}, [0, 3]),
        ({"in": []}, []),
        ({"gte": 3}, [1, 2]),
        ({"gte": 2, "lte": 9}, [1]),
        ({"lte": "4"}, [3]),
    ],
)
def test_where_compares_like_with_like(memory, seen, test, expected):
    for place, value in enumerate([1, 3, 10.5, "3", True, None]):
        memory.remember(f"note {place}", metadata={"a.b": value})
    memory.remember("note without")
    assert seen(memory, where={"a.b": test}) == [f"note {place}" for place in expected]


def test_pages_cover_everything_once_despite_writes(memory):
    ids = [memory.remember(f"note {n}").id for n in range(6)]
    first = memory.list(limit=3)
    memory.remember("later")
    last = memory.list(limit=3, cursor=first.cursor)
    assert [record.id for record in first.items + last.items] == ids[::-1]
    assert last.cursor is None


def nested(depth):
    return {"a": nested(depth - 1) if depth > 1 else 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": " "}, "empty"),
        ({"text": "a\0b"}, "NUL"),
        ({"text": "\ud800"}, "surrogate"),
        ({"text": "é" * (2**19 + 1)}, "1,048,576"),
        ({"tags": [str(n) for n in range(101)]}, "100"),
        ({"metadata": nested(65)}, "64"),
        ({"metadata": {"x": float("nan")}}, "JSON"),
        ({"confidence": float("nan")}, "confidence"),
        ({"type": "fact"}, "semantic"),
        ({"at": "2026-01-01T00:00"}, "time zone"),
        ({"expires": datetime.fromisoformat("2026-01-01")}, "time zone"),
    ],
)
def test_a_bad_write_is_refused_by_name(memory, options, message):
    with pytest.raises(InvalidInput, match=message):
        memory.remember(**{"text": "note"} | options)
    assert memory.list().items == []


def test_a_write_at_the_limits_is_kept(memory):
    record = memory.remember("word " * (2**20 // 5), tags=[str(n) for n in range(100)], metadata=nested(64))
    assert memory.get(record.id) == record


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 10_001}, {"where": {"n": {"gt": 1}}}, {"types": ["x"]}, {"as_of": "2026-01-01"}],
)
def test_a_bad_filter_is_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.recall("note", **options)


def test_threads_share_one_object(memory, seen):
    def work(n):
        memory.add_messages([{"role": "user", "content": "note shared"}], thread="t")
        record = memory.remember(f"note {n % 10}")
        return record.id in [hit.id for hit in memory.recall("note", k=100)]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(30)))
    assert len(seen(memory)) == 11
