import pytest

from mnemeter import InvalidInput

FACT = {"subject": "Ada", "predicate": "works_on", "object": "Orchid"}


def test_a_first_observation_makes_three_records_and_six_edges(memory):
    captured = memory.capture("observation", FACT, source="scout", tags=["people"])
    entity, fact = captured.created
    assert (entity.text, entity.tags, entity.payload["types"]) == ("Ada", (), ["Concept"])
    assert (fact.text, fact.payload, fact.tags) == ("Ada works on Orchid", FACT, ("people",))
    assert captured.record.provenance[0]["created_by"] == "scout"
    assert sorted(edge.predicate for edge in captured.edges) == [
        *(
            "derived_from",
            "derived_semantic",
            "fact_subject_of",
            "mentioned_in",
            "mentions_entity",
            "subject_entity",
        )
    ]


def test_a_fact_repeated_under_an_alias_is_reused(memory):
    memory.entity("Ada", aliases=["Countess"])
    orchid = memory.entity("orchid")
    (fact,) = memory.capture("observation", FACT).created
    again = memory.capture("observation", {"fact": FACT | {"subject": " COUNTESS"}})
    assert (again.created, len(again.edges)) == ([], 4)
    assert (memory.get(fact.id).payload, len(memory.get(fact.id).provenance)) == (FACT, 2)
    assert ("object_entity", orchid.id) in [
        (edge.predicate, edge.target) for edge in memory.relations(fact.id)
    ]


def test_an_event_gives_a_fact_only_when_proposed(memory):
    assert [record.type for record in memory.capture("standup", FACT).created] == ["entity"]
    assert [record.type for record in memory.capture("standup", FACT, propose_fact=True).created] == [
        "semantic"
    ]


def test_tool_calls_keep_their_order_and_outcome(memory):
    calls = [
        {"id": "a", "tool": "build"},
        {"id": "b", "tool_name": "test", "result": "ok", "depends_on": ["a"]},
    ]
    captured = memory.capture("tool_output", {"calls": calls, "outcome": "failure"})
    payload = captured.record.payload
    assert [(call["tool"], call["depends_on"]) for call in payload["tool_graph"]] == [
        ("build", []),
        ("test", ["a"]),
    ]
    assert payload["outcome"] == "failure"
    assert [record.payload["primary_type"] for record in captured.created] == ["Tool", "Tool"]


def test_a_thread_has_one_working_state_in_each_project(memory):
    shop = memory.scope(project="shop")
    assert shop.working_state("t") is None
    old = shop.capture("working_state", {"state": "planning"}, thread="t").record
    other = shop.capture("working_state", "elsewhere", thread="u").record
    wide = memory.capture("working_state", "everywhere", thread="t").record
    new = shop.capture("working_state", {"thread_id": "t", "next_actions": "ship"}).record
    assert [shop.working_state("t"), shop.working_state("u"), memory.working_state("t")] == [new, other, wide]
    assert (shop.get(old.id).status, new.payload["next_actions"]) == ("superseded", ["ship"])


def test_references_reach_only_what_the_view_sees(memory):
    hidden = memory.remember("hidden", sensitivity="high")
    note, run = memory.remember("note"), memory.capture("event", {"ref": "run-1"}).record
    content = {"record_ids": [hidden.id, note.id]}
    edges = memory.scope(max_sensitivity="low").capture("event", content, context={"run_ref": "run-1"}).edges
    assert {edge.target for edge in edges if edge.predicate == "references_record"} == {note.id, run.id}


def test_entities_keep_to_the_scope_and_level_of_their_capture(memory):
    (secret,) = memory.capture("event", {"project": "Orchid"}, sensitivity="high").created
    low = memory.scope(max_sensitivity="low")
    assert (secret.sensitivity, low.list().items) == ("high", [])
    assert [record.sensitivity for record in memory.capture("event", {"project": "orchid"}).created] == [
        "low"
    ]
    assert low.capture("event", {"project": "ORCHID"}).created == []
    for project in "ab":
        assert len(memory.scope(project=project).capture("event", {"file": "a.py"}).created) == 1


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("tool_output", {"result": 1}),
        ("tool_output", {"calls": [{"id": "a", "tool": "x", "depends_on": "a"}]}),
        ("working_state", {"state": "done"}),
        ("working_state", {"thread": "t", "state": "napping"}),
        ("event", {"outcome": "fine"}),
        ("event", {}),
        ("observation", FACT | {"subject": 3}),
        ("", "text"),
    ],
)
def test_a_bad_capture_stores_nothing(memory, kind, content):
    with pytest.raises(InvalidInput):
        memory.capture(kind, content)
    assert memory.list().items == []


def test_an_oversized_tool_result_is_cut_and_marked(memory):
    record = memory.capture("tool_output", {"tool": "cat", "result": 'a "line"\n' * 200_000}).record
    assert record.payload["tool_graph"][0]["result"].endswith("over the size limit]")
