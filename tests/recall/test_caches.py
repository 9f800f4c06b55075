"""What a process keeps between reads must never give another answer than a new process would."""

from random import Random

import numpy as np
import pytest

from mnemeter import Memory
from mnemeter.recall.index import postings
from mnemeter.recall.index.postings import Postings, Run, unpacked


@pytest.mark.parametrize("seed", range(3))
def test_postings_are_the_same_scanned_sorted_or_recent(seed, monkeypatch):
    monkeypatch.setattr(postings, "_TAIL_KEYS", 50)
    chance, index, passages = Random(seed), Postings(), []

    def run(first, count):
        made = [chance.choices(range(9), k=chance.randrange(6)) for _ in range(count)]
        passages[first : first + count] = made
        return Run(first, np.array(list(map(len, made))), np.array([t for one in made for t in one], "u4"))

    for step, runs in enumerate((20, 1, 1, 1, 1, 9, 1, 1)):
        index.extend([run(len(passages), 3) for _ in range(runs)])
        if step == 2 * seed + 1:
            index.replace([run(chance.randrange(len(passages)), 1)])
        for term in range(10):
            wanted = [(place, own.count(term)) for place, own in enumerate(passages) if term in own]
            assert list(zip(*unpacked(index.lookup(term)), strict=True)) == wanted


def test_links_that_were_kept_give_way_to_news_and_to_another_view(open_memory, clock):
    kept = open_memory(embedder="default")
    said = [
        ("The standup is at 9:30.", "low"),
        ("I'm allergic to peanuts.", "low"),
        ("Standup moved to 10.", "high"),
        ("The standup has moved to 11:15.", "low"),
    ]
    outdated = []
    for text, level in said:
        kept.add_messages(
            [{"role": "user", "content": text}], thread=str(clock.advance(days=1)), sensitivity=level
        )
        for ceiling in ("low", "high", "high"):
            views = [one.scope(max_sensitivity=ceiling) for one in (kept, open_memory(embedder="default"))]
            first, second = (
                [(h.id, h.replaced_by) for h in view.recall("When is the standup?")] for view in views
            )
            assert first == second
            assert views[0].profile() == views[1].profile()
        outdated.append(sum(by is not None for _, by in first))
    assert outdated[:3] == [0, 0, 1]


def test_a_large_mapped_store_is_erased_and_shrinks(path, monkeypatch):
    monkeypatch.setattr("mnemeter.store.sqlite_connections._MAPPED_BYTES", 4 * 1024 * 1024)
    with Memory(path, embedder="hashing") as memory:
        memory.scope(user="ada").remember_many([{"text": f"zebra {n} " * 40} for n in range(500)])
        memory.remember("a bystander")
    with Memory(path) as reader, Memory(path) as eraser:
        assert reader.scope(user="ada").recall("zebra")
        with reader._engine.database.read() as session:
            assert session.rows("PRAGMA mmap_size")[0][0] > 0
        eraser.erase_user("ada")
        assert (reader.scope(user="ada").recall("zebra"), len(reader.recall("bystander"))) == ([], 1)
    assert b"zebra" not in path.read_bytes()
