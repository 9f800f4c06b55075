import pytest

from mnemeter import ALL, Conflict, InvalidInput, NotFound, Scope

PARTS = ["tenant", "user", "agent", "project"]


@pytest.mark.parametrize("part", PARTS)
def test_names_match_exactly(memory, seen, part):
    names = ["shop_7", "shop-7", "shop_70", "Shop_7", "shop_7 ", "shop%", "*", "ALL", "o'brien", "店"]
    for name in names:
        memory.scope(**{part: name}).remember(f"note {name}")
    for name in names:
        assert seen(memory.scope(**{part: name})) == [f"note {name}"]
    assert seen(memory) == []


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("missing", [None, "", " ", 7])
def test_a_missing_name_is_refused(memory, part, missing):
    with pytest.raises(InvalidInput, match=part):
        memory.scope(**{part: missing})


@pytest.mark.parametrize(
    "other",
    [
        {},
        {"user": "u2", "agent": "billing", "project": "p"},
        {"user": "u1", "project": "p"},
        {"user": "u1", "agent": "billing"},
        {"user": "u1", "agent": "billing", "project": "p", "max_sensitivity": "medium"},
    ],
)
def test_a_record_is_hidden_outside_its_scope_by_id_too(memory, seen, other):
    own = memory.scope(user="u1", agent="billing", project="p")
    record = own.remember("note", sensitivity="high", metadata={"user": "u2"})
    stranger = memory.scope(**other)
    assert seen(stranger) == []
    for verb in (stranger.get, stranger.erase):
        with pytest.raises(NotFound):
            verb(record.id)
    assert own.get(record.id) == record
    assert record.scope == Scope(None, "u1", "billing", "p")


def test_projects_share_what_has_no_project_and_all_only_reads(memory, seen):
    record = memory.remember("note")
    for name in "ab":
        memory.scope(project=name).remember(f"note {name}")
    assert seen(memory.scope(project="a")) == ["note", "note a"]
    every = memory.scope(project=ALL)
    assert seen(every) == ["note", "note a", "note b"]
    for write in (
        lambda: every.remember("x"),
        lambda: every.add_messages([{"role": "user", "content": "x"}], thread="t"),
        lambda: every.erase(record.id),
        lambda: every.erase_all(thread="t"),
        lambda: every.erase_user("u"),
    ):
        with pytest.raises(InvalidInput, match="only reads"):
            write()


@pytest.mark.parametrize(
    "wider",
    [{"user": "u2"}, {"tenant": "t"}, {"project": "q"}, {"project": ALL}, {"max_sensitivity": "high"}],
)
def test_a_view_only_narrows(memory, wider):
    with pytest.raises(InvalidInput):
        memory.scope(user="u1", project="p", max_sensitivity="low").scope(**wider)


def test_also_reads_and_the_nearest_key_wins(memory, seen):
    company, user = memory.scope(agent="company"), memory.scope(user="u")
    shared = company.remember("note company", key="style")
    company.remember("note secret", sensitivity="high")
    view = user.scope(project="p", also=[company], max_sensitivity="low")
    assert seen(view) == ["note company"]
    assert view.get(shared.id) == shared
    with pytest.raises(InvalidInput, match="only reads"):
        view.erase(shared.id)
    user.remember("note user", key="style")
    assert seen(view) == ["note user"]
    view.remember("note project", key="style")
    assert seen(view) == ["note project"]
    assert view.erase_all() == 1
    assert seen(view) == ["note user"]
    assert seen(company) == ["note company", "note secret"]


def test_a_narrow_view_cannot_write_above_itself(memory, seen):
    memory.remember("note secret", key="k", sensitivity="high")
    narrow = memory.scope(max_sensitivity="low")
    with pytest.raises(InvalidInput):
        narrow.remember("note", sensitivity="medium")
    with pytest.raises(Conflict):
        narrow.remember("note", key="k")
    assert seen(memory) == ["note secret"]
