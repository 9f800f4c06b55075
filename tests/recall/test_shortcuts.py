"""The quick scans give what plain arithmetic would."""

from dataclasses import replace

import numpy as np
import pytest

from mnemeter import Memory
from mnemeter.model.signs import Signs
from mnemeter.recall.ranking import candidates


@pytest.mark.parametrize(("rows", "dimensions"), [(1, 63), (70, 63), (999, 384), (20_001, 384)])
def test_the_scan_of_signs_picks_the_allowed_rows_that_agree_most(rows, dimensions):
    random = np.random.default_rng(rows)
    vectors = random.integers(-127, 128, (rows, dimensions), np.int8)
    query, allowed = random.normal(size=dimensions), random.random(rows) < 0.7
    allowed[0] = True
    signs = Signs(dimensions)
    for start, end in ((0, rows // 3), (rows // 3, rows)):
        signs.put(vectors[:end], start, end)
    largest = abs(query).argsort()[-63:]
    agreeing = ((vectors[:, largest] < 0) == (query[largest] < 0)).sum(axis=1)
    for mask in (None, allowed):
        among = np.arange(rows) if mask is None else np.flatnonzero(mask)
        wanted = np.sort(among[agreeing[among].argsort(kind="stable")[-50:]])
        assert signs.closest(query, mask, 50).tolist() == wanted.tolist()


def test_common_words_still_decide_among_the_matches_of_a_rare_one(monkeypatch):
    effort = replace(candidates.EFFORT, matched=16, scanned=1, seeds=1, shortlist=1)
    monkeypatch.setattr(candidates, "EFFORT", effort)
    with Memory(":memory:", embedder="hashing") as memory:
        wanted = memory.remember("zebra green apple crate")
        memory.remember_many([{"text": f"zebra x{n}"} for n in range(8)])
        memory.remember_many([{"text": f"green apple crate y{n}"} for n in range(20)])
        memory.remember_many([{"text": f"unrelated z{n}"} for n in range(99)])
        assert memory.recall("zebra green apple crate", k=1)[0].id == wanted.id


def test_erasing_drops_the_token_signs_that_a_reader_kept():
    with Memory(":memory:", embedder="default") as memory:
        secret, _ = map(memory.remember, ("The safe is behind the painting.", "Lunch is at noon."))
        memory.recall("Where is the safe?")
        (index,) = (slot.index for slot in memory._indexes._slots.values())
        assert len(index._tokens) == 2
        memory.erase(secret.id)
        memory.recall("Where is the safe?")
        assert len(index._tokens) == 1
