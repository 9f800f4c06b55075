from itertools import product

import pytest

from mnemeter import ALL, InvalidInput, NotFound
from mnemeter.model.scope import SENSITIVITIES

READS = [lambda view, id, verb=verb: getattr(view, verb)(id) for verb in ("get", "history", "audit")]
CHANGES = [
    lambda view, id: view.supersede(id, "x"),
    lambda view, id: view.fork(id, "x"),
    lambda view, id: view.merge([id], "x"),
    lambda view, id: view.contest(id),
    lambda view, id: view.retract(id),
    lambda view, id: view.erase(id),
]


def test_a_hidden_id_looks_like_a_missing_one(memory):
    low = memory.scope(max_sensitivity="low")
    hidden = [memory.remember("x", sensitivity="medium")]
    hidden += [
        memory.scope(**{part: "other"}).remember("x") for part in ("tenant", "user", "agent", "project")
    ]
    for call, record in product([*READS, *CHANGES], hidden):
        messages = set()
        for id in (record.id, "m_missing"):
            with pytest.raises(NotFound) as refusal:
                call(low, id)
            messages.add(str(refusal.value).replace(id, ""))
        assert len(messages) == 1
    with pytest.raises(NotFound):
        low.contest(low.remember("y").id, by=hidden[0].id)


def test_views_that_only_read_cannot_revise(memory):
    company = memory.scope(tenant="company")
    record = company.remember("x")
    for view, call in product([company.scope(project=ALL), memory.scope(also=[company])], CHANGES):
        with pytest.raises(InvalidInput, match="only reads"):
            call(view, record.id)
    assert company.list(retired=True).items == [record]


def test_a_revision_stays_between_the_old_level_and_the_views(memory):
    view = memory.scope(max_sensitivity="medium")
    id = view.remember("x").id
    for verb, level in product([view.supersede, view.fork], ["public", "high"]):
        with pytest.raises(InvalidInput, match="sensitivity"):
            verb(id, "y", sensitivity=level)
    memory.supersede(id, "z", sensitivity="high")
    assert [version.text for version in view.history(id)] == ["x"]


@pytest.mark.parametrize("cap", range(5))
def test_stubs_are_opt_in_and_one_level_up(memory, cap):
    for level in SENSITIVITIES:
        memory.remember("note", sensitivity=level)
        memory.scope(project="other").remember("note", sensitivity=level)
    view = memory.scope(max_sensitivity=SENSITIVITIES[cap])
    assert len(view.list()) == len(view.recall("note")) == cap + 1
    expected = sorted((level, place > cap) for place, level in enumerate(SENSITIVITIES[: cap + 2]))
    for found in (view.list(redacted=True), [hit.record for hit in view.recall("note", redacted=True)]):
        assert sorted((record.sensitivity, record.redacted) for record in found) == expected


def test_a_stub_reveals_nothing_and_answers_no_probe(memory):
    hidden = {"key": "zebra", "tags": ["zebra"], "metadata": {"zebra": 1}, "thread": "zebra"}
    hidden |= {"triple": ("zebra",) * 3, "provenance": [{"kind": "artifact", "ref": "zebra"}]}
    memory.remember("zebra", sensitivity="medium", **hidden)
    memory.remember("other", sensitivity="medium")
    low = memory.scope(max_sensitivity="low")
    hits = low.recall("zebra", redacted=True)
    assert [(hit.score, hit.signals) for hit in hits] == [(0, {})] * 2
    assert "zebra" not in str([hit.to_dict() for hit in hits]) + str(low.list(redacted=True).to_dict())
    for k in (1, 2):
        assert low.recall("zebra", k=k, redacted=True) == low.recall("other", k=k, redacted=True) == hits[:k]
    for probe in ({"tags": ["zebra"]}, {"where": {"zebra": 1}}):
        assert low.recall("zebra", redacted=True, **probe) == low.list(redacted=True, **probe).items == []
    assert low.list(redacted=True, thread="zebra").items == []
    assert low.recall("zebra", redacted=True, min_score=0.01) == []


def test_a_hidden_fact_does_not_mark_a_turn(memory):
    (turn,) = memory.add_messages([{"role": "user", "content": "note"}], thread="t")
    memory.retract(memory.remember("x", sensitivity="high", evidence=[turn.id]).id)
    assert memory.recall("note")[0].outdated
    assert not memory.scope(max_sensitivity="low").recall("note")[0].outdated
