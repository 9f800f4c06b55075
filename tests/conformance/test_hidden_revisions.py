"""What is said in revising a record is as secret as the record that the revision brings in."""

import pytest

from mnemeter import NotFound

WHY = {"reason": "zebra reason", "actor": "zebra actor"}


def high(memory):
    return memory.remember("the rival", sensitivity="high").id


def in_project(memory):
    return memory.scope(project="other").remember("the rival").id


REVISIONS = {
    "supersede": lambda memory, id: memory.supersede(id, "new", sensitivity="high", **WHY),
    "fork": lambda memory, id: memory.fork(id, "new", sensitivity="high", **WHY),
    "merge": lambda memory, id: memory.merge([id, high(memory)], "new", **WHY),
    "contest": lambda memory, id: memory.contest(id, by=high(memory), **WHY),
    "project merge": lambda memory, id: memory.scope(project="other").merge(
        [id, in_project(memory)], "n", **WHY
    ),
    "project contest": lambda memory, id: memory.scope(project="other").contest(
        id, by=in_project(memory), **WHY
    ),
}


def words(view, id):
    return [(entry.reason, entry.actor) for entry in view.audit(id) if entry.reason or entry.actor]


def test_only_a_view_that_sees_the_other_record_reads_the_words(memory):
    low, wide = memory.scope(project="mine", max_sensitivity="low"), memory.scope(project="other")
    for name, revise in REVISIONS.items():
        id = memory.remember(name).id
        memory.fork(id, f"open {name}", reason="open fork")
        memory.contest(id, reason="open dispute")
        revise(memory, id)
        assert words(low, id) == [("open fork", None), ("open dispute", None)], name
        assert words(wide, id) == [*words(low, id), tuple(WHY.values())], name
        assert "zebra" not in repr([low.history(id), low.relations(id), low.get(id), low.metrics()])


def test_a_hidden_fork_leaves_no_entry_and_no_count(memory):
    low, id = memory.scope(max_sensitivity="low"), memory.remember("note").id
    memory.fork(id, "open")
    before = low.audit(id), low.metrics()
    memory.fork(id, "hidden", sensitivity="high")
    assert (low.audit(id), low.metrics()) == before
    assert memory.metrics().total_audit_entries == len(memory.audit(id)) + 2


def test_the_words_go_with_the_other_record(memory):
    id, rival = memory.remember("note").id, high(memory)
    memory.fork(id, "kept", reason="kept")
    fork = memory.fork(id, "hidden", sensitivity="high", **WHY)
    memory.contest(id, by=rival, **WHY)
    memory.erase([fork.id, rival])
    assert words(memory, id) == [("kept", None)]
    assert [entry.action for entry in memory.audit(id)] == ["create", "fork", "fork", "revise"]


def test_a_repeat_does_not_return_a_record_that_has_become_secret(memory):
    def succeed(number, sensitivity):
        payload = {"tool_graph": [{"tool": "fetch"}, {"tool": "build"}]}
        run = memory.remember(f"run {number}", type="episodic", payload=payload, sensitivity=sensitivity)
        memory.record_outcome(run.id, "success")

    succeed(1, "low")
    succeed(2, "low")
    memory.consolidate()
    skill = memory.supersede(memory.list(types=["competence"]).items[0].id, "Fetch, then build")
    succeed(3, "high")
    memory.consolidate()
    assert memory.get(skill.id).sensitivity == "high"
    repeat = memory.scope(max_sensitivity="low").remember(skill.text, type="competence")
    assert (repeat.id != skill.id, repeat.sensitivity) == (True, "low")


def test_erasing_a_project_takes_the_instructions_only_from_a_view_that_sees_them(memory):
    shop = memory.scope(project="shop")
    shop.set_instructions("Be brief.")
    shop.scope(max_sensitivity="public").erase_all()
    assert shop.instructions() == "Be brief."
    shop.remember("note", sensitivity="high")
    shop.scope(max_sensitivity="low").erase_all()
    assert (shop.instructions(), len(shop.list())) == ("", 1)


def test_many_ids_are_erased_all_or_none(memory):
    first, second, kept = (memory.remember(text).id for text in "abc")
    later = memory.supersede(first, "d").id
    with pytest.raises(NotFound):
        memory.erase([first, "m_missing"])
    assert memory.erase([]) == 0
    assert memory.erase((first, later, second, second)) == 3
    assert [record.id for record in memory.list(retired=True)] == [kept]
