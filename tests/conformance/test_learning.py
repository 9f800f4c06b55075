"""Outcomes, consolidation, selection and maintenance."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from mnemeter import ALL, Conflict, InvalidInput, NotFound

NOTHING = {"facts": 0, "skills": 0, "plans": 0, "reinforced": 0}
_numbers = count()


def run(view, tools=("bash",), outcome="success", text="restart the server", **fields):
    calls = [
        {"id": str(place), "tool": tool, "depends_on": [str(place - 1)] if place else []}
        for place, tool in enumerate(tools)
    ]
    payload = {"tool_graph": calls, "outcome": outcome}
    return view.remember(f"{text} {next(_numbers)}", type="episodic", payload=payload, **fields)


def event(view, summary, outcome="success"):
    payload = {"timeline": [{"event_kind": "deploy", "summary": summary}], "outcome": outcome}
    return view.remember(f"event {next(_numbers)}", type="episodic", payload=payload)


def skill(view, text, successes=0, failures=0):
    performance = {"success_count": successes, "failure_count": failures}
    return view.remember(text, type="competence", payload={"performance": performance})


def held(view, type="competence"):
    return view.list(types=[type]).items


def counts(view):
    (learned,) = held(view)
    return learned.payload["performance"]["success_count"], learned.payload["performance"]["failure_count"]


def test_an_episode_keeps_its_outcome_with_provenance(memory):
    episode = memory.remember("deployed", type="episodic")
    memory.record_outcome(episode.id, "failure")
    memory.record_outcome(episode.id, "failure")
    stored = memory.get(episode.id)
    assert stored.payload["outcome"] == "failure"
    assert [source["kind"] for source in stored.provenance] == ["outcome"]


def test_outcomes_update_skills_and_plans(memory):
    learned, plan = skill(memory, "deploy"), memory.remember("ship", type="plan_graph")
    for outcome, latency in [("success", None), ("success", 100), ("failure", 300), ("partial", None)]:
        performance = memory.record_outcome(learned.id, outcome, latency_ms=latency).payload["performance"]
        metrics = memory.record_outcome(plan.id, outcome, latency_ms=latency).payload["metrics"]
    assert (performance["success_rate"], performance["avg_latency_ms"]) == (0.5, 200)
    assert (metrics["execution_count"], metrics["failure_rate"]) == (4, pytest.approx(0.5))


def test_only_feedback_counts_as_access_whatever_its_wording(memory):
    for _ in range(2):
        run(memory), run(memory)
        reinforced = memory.consolidate().reinforced
    (learned,) = held(memory)
    assert reinforced and memory.audit(learned.id)[-1].action == "reinforce"
    assert not memory.metrics().most_accessed
    memory.reinforce(learned.id, reason="consolidation: it helped", actor="consolidation")
    assert [(one.id, one.access_count) for one in memory.metrics().most_accessed] == [(learned.id, 1)]


def test_bad_outcomes_are_refused(memory):
    learned = skill(memory, "deploy")
    with pytest.raises(InvalidInput, match="only episodes"):
        memory.record_outcome(memory.remember("a fact").id, "success")
    with pytest.raises(InvalidInput, match="outcome must be"):
        memory.record_outcome(learned.id, "great")
    with pytest.raises(InvalidInput, match="latency_ms"):
        memory.record_outcome(learned.id, "success", latency_ms=float("nan"))
    with pytest.raises(NotFound):
        memory.scope(user="other").record_outcome(learned.id, "success")
    memory.retract(learned.id)
    with pytest.raises(Conflict):
        memory.record_outcome(learned.id, "success")


def test_a_skill_counts_each_episode_once_and_follows_corrections(memory):
    failed = run(memory, outcome="failure")
    run(memory)
    assert memory.consolidate().to_dict() == NOTHING
    run(memory)
    assert memory.consolidate().skills == 1
    assert memory.consolidate().to_dict() == NOTHING
    assert counts(memory) == (2, 1)
    memory.record_outcome(failed.id, "success")
    assert memory.consolidate().reinforced == 1
    memory.pin(failed.id)
    assert memory.consolidate().to_dict() == NOTHING
    assert counts(memory) == (3, 0)


def test_only_equal_summaries_are_one_fact(memory):
    for summary in ("blue went live", "blue went live", "green went live"):
        event(memory, summary)
    event(memory, "red went live", "failure")
    assert memory.consolidate().to_dict() == NOTHING | {"facts": 2, "reinforced": 1}
    assert {fact.text for fact in held(memory, "semantic")} == {"blue went live", "green went live"}


def test_a_fact_follows_its_only_success(memory):
    episode = event(memory, "blue went live")
    for outcome, facts in [("success", 1), ("failure", 0), ("success", 1)]:
        memory.record_outcome(episode.id, outcome)
        memory.consolidate()
        assert len(held(memory, "semantic")) == facts


def test_equal_chains_are_one_plan(memory):
    for outcome in ("success", "failure"):
        run(memory, ("build", "test", "ship"), outcome)
        memory.consolidate()
    (plan,) = held(memory, "plan_graph")
    assert (len(plan.payload["nodes"]), len(plan.payload["edges"])) == (3, 2)
    assert (plan.payload["metrics"]["execution_count"], plan.payload["metrics"]["failure_rate"]) == (2, 0.5)
    assert memory.remember("a copy", type="plan_graph", payload=plan.payload).payload == plan.payload


def test_scopes_never_mix_and_a_view_covers_only_its_own(memory):
    a, b, ann = memory.scope(project="a"), memory.scope(project="b"), memory.scope(user="ann")
    for view in (memory, a, b, ann):
        run(view)
    assert memory.consolidate().skills == 0
    for view in (a, b, ann):
        run(view)
    assert a.consolidate().skills == 1
    assert held(b) == held(ann) == []
    assert memory.consolidate().skills == 2
    assert counts(a) == counts(b) == counts(ann) == (2, 0)
    with pytest.raises(InvalidInput, match="only reads"):
        memory.scope(project=ALL).maintain()


def test_the_highest_sensitivity_is_kept(memory):
    low = memory.scope(max_sensitivity="low")
    for sensitivity in ("low", "low", "high"):
        run(memory, sensitivity=sensitivity)
    low.consolidate()
    assert counts(low) == (2, 0)
    assert low.recall("bash", types=["competence"])
    memory.consolidate()
    assert low.recall("bash", types=["competence"]) == low.select("bash").selected == []
    run(low)
    assert low.consolidate().to_dict() == NOTHING
    memory.consolidate()
    assert (counts(memory), held(memory)[0].sensitivity) == ((4, 0), "high")


@pytest.mark.parametrize("verb", ["retract", "erase"])
def test_what_was_removed_is_not_learned_again(memory, verb):
    run(memory), run(memory)
    memory.consolidate()
    getattr(memory, verb)(held(memory)[0].id)
    run(memory), run(memory)
    assert memory.consolidate().to_dict() == NOTHING
    assert held(memory) == []


def test_a_skill_holds_nothing_of_a_single_episode(memory):
    run(memory, text="zanzibar"), run(memory)
    memory.consolidate()
    assert "zanzibar" not in str(held(memory)[0].to_dict())


def test_racing_consolidations_learn_once(open_memory):
    stores = [open_memory() for _ in range(4)]
    for _ in range(6):
        run(stores[0])
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda store: store.consolidate().skills, stores)) == 1
    assert counts(stores[0]) == (6, 0)


def test_chat_teaches_nothing(memory):
    memory.add_messages([{"role": "user", "content": f"hello {n}"} for n in range(5)], thread="t")
    assert memory.consolidate().to_dict() == NOTHING


@pytest.mark.parametrize("embedder", ["hashing", "none"])
def test_selection_needs_relevance_then_follows_outcomes(open_memory, embedder):
    memory = open_memory(embedder=embedder)
    skill(memory, "bake the sourdough bread", 1000)
    first, second = (
        skill(memory, "deploy the service by hand", 3),
        skill(memory, "deploy the service by ci", 1),
    )
    assert [record.id for record in memory.select("deploy the service").selected] == [first.id, second.id]
    for _ in range(4):
        memory.record_outcome(first.id, "failure")
    choice = memory.select("deploy the service", k=1)
    assert (list(choice.scores), choice.needs_more) == ([second.id], False)
    nothing = memory.select("translate the poem")
    assert (nothing.selected, nothing.needs_more) == ([], True)


def test_selection_prefers_the_recent_and_knows_a_skill_by_its_episodes(memory, clock):
    run(memory, ["old"]), run(memory, ["old"])
    clock.advance(days=90)
    run(memory, ["new"]), run(memory, ["new"])
    memory.consolidate()
    assert [record.text for record in memory.select("restart server").selected] == [
        "Skill: new",
        "Skill: old",
    ]


def test_maintenance_has_a_dry_run_and_prunes_every_scope_with_a_policy(memory, clock):
    ann = memory.scope(user="ann", project="a")
    faded = ann.remember("a passing thought", type="episodic")
    kept = memory.remember("a passing thought", type="episodic")
    ann.set_pruning(below=0.1)
    clock.advance(days=400)
    run(ann), run(ann)
    assert memory.scope(user="bob").maintain().pruned == 0
    looked = memory.maintain(dry_run=True)
    assert (held(ann), ann.get(faded.id).id) == ([], faded.id)
    done = memory.maintain()
    assert (done.consolidation, done.pruned) == (looked.consolidation, looked.pruned)
    assert (done.consolidation.skills, done.pruned, memory.get(kept.id).id) == (1, 1, kept.id)
