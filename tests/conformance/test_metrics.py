import json

import pytest

from mnemeter import ALL, Decay


def test_an_empty_store_has_every_field_and_zero_ratios(memory, clock):
    figures = json.loads(json.dumps(memory.metrics().to_dict()))
    assert len(figures) == 17
    assert figures.pop("collected_at") == clock.now.isoformat()
    assert list(figures.pop("salience_distribution").values()) == [0] * 5
    assert not any(figures.values())


def test_figures_match_a_count_by_hand(memory, clock):
    faded = memory.remember("aaaa", confidence=0.5, decay=Decay(half_life=86_400))
    memory.remember("bbbb", pinned=True, type="episodic")
    memory.remember("cccc", key="k")
    clock.advance(days=1)
    current = memory.remember("dddd", key="k")
    memory.reinforce(current.id)
    figures = memory.metrics()
    assert memory.get(faded.id).salience == 0.5
    assert figures.records_by_type == {"episodic": 1, "semantic": 3}
    assert (figures.avg_salience, figures.avg_confidence) == (2.5 / 4, 3.5 / 4)
    assert list(figures.salience_distribution.values()) == [1, 0, 1, 0, 2]
    assert (figures.total_records, figures.active_records, figures.pinned_records) == (4, 3, 1)
    assert (figures.total_audit_entries, figures.memory_growth_rate) == (6, 1 / 4)
    assert (figures.retrieval_usefulness, figures.revision_rate, figures.tokens_stored) == (1 / 6, 1 / 6, 4)


def test_audit_figures_agree_with_the_trails(memory):
    turn = memory.add_messages([{"role": "user", "content": "We use MySQL."}], thread="t")[0]
    old = memory.remember("The shop uses MySQL.", evidence=[turn.id])
    new = memory.supersede(old.id, "The shop uses Postgres.", actor="ann")
    memory.contest(new.id, reason="unsure")
    entries = sum(len(memory.audit(record.id)) for record in (turn, old, new))
    assert (memory.metrics().total_audit_entries, memory.metrics().revision_rate) == (entries, 2 / entries)


def test_skills_and_plans_count_only_where_they_have_figures(memory):
    for rate in (0.5, 1.0):
        memory.remember(f"skill {rate}", type="competence", payload={"performance": {"success_rate": rate}})
    memory.remember("untried", type="competence")
    memory.remember("plan", type="plan_graph", payload={"metrics": {"execution_count": 3}})
    figures = memory.metrics()
    assert (figures.competence_success_rate, figures.plan_reuse_frequency) == (0.75, 3)


def test_a_view_counts_only_what_it_sees(memory):
    user, company = memory.scope(user="u"), memory.scope(agent="company")
    shop = user.scope(project="shop")
    company.remember("note from the company")
    user.remember("note for all projects")
    shop.reinforce(shop.remember("secret note", sensitivity="high").id)
    shop.recall("note")
    capped = shop.scope(max_sensitivity="low")
    views = [memory, user, capped, shop, user.scope(project=ALL), shop.scope(also=company)]
    found = [view.metrics() for view in views]
    assert [one.total_records for one in found] == [0, 1, 1, 2, 2, 3]
    assert [one.total_audit_entries for one in found] == [0, 1, 1, 3, 3, 4]
    assert [(one.total_recalls, len(one.most_accessed)) for one in found] == [(0, 0)] * 3 + [(1, 1)] * 3


def test_most_accessed_follows_feedback_and_not_recall(memory):
    twice, once, _ = (memory.remember(f"note {name}") for name in ("twice", "once", "never"))
    before = memory.recall("note never")
    assert all(memory.recall("note never") == before for _ in range(5))
    for record in (twice, once, twice):
        memory.reinforce(record.id)
    assert [(one.id, one.access_count) for one in memory.metrics().most_accessed] == [
        (twice.id, 2),
        (once.id, 1),
    ]


@pytest.mark.parametrize("save", [lambda memory: memory.remember("more"), lambda memory: memory.close()])
def test_recalls_are_saved_later_and_once(memory, open_memory, save):
    other = open_memory()
    memory.remember("note")
    memory.recall("note")
    assert (memory.metrics().total_recalls, other.metrics().total_recalls) == (1, 0)
    save(memory)
    memory.close()
    assert other.metrics().total_recalls == 1


def test_counting_can_be_turned_off(open_memory):
    memory = open_memory(count_recalls=False)
    memory.remember("note")
    memory.recall("note")
    assert memory.metrics().total_recalls == 0


@pytest.mark.parametrize("scope", [{"user": "u"}, {"project": "shop"}])
def test_erasure_drops_saved_and_unsaved_counts(memory, open_memory, scope):
    other = open_memory()
    view = memory.scope(**scope)
    view.remember("note")
    view.recall("note")
    other.scope(**scope).recall("note")
    view.erase_all()
    other.close()
    view.remember("note")
    assert view.metrics().total_recalls == 0
