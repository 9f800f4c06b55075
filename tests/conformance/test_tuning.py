"""The recall log, labels and `tune`."""

from random import Random

import pytest

from mnemeter import ALL, InvalidInput, NotFound

THINGS = [f"{a}{b}" for a in ("bel", "cor", "dun", "fal", "gor", "hul") for b in ("amp", "esk", "ift", "ock")]


def queries(page):
    return [one.query for one in page]


def test_the_log_is_off_until_set_and_keeps_queries_for_its_days(memory, clock):
    note = memory.remember("Refunds over 50 need approval.")
    memory.recall("before")
    memory.set_recall_log(2)
    assert queries(memory.recall_log()) == []
    hits = memory.recall("refunds")
    clock.advance(days=1)
    memory.load_context("approval")
    later, earlier = memory.recall_log()
    assert (earlier.query, earlier.ids, later.query, later.ids) == (
        "refunds",
        (note.id,),
        "approval",
        (note.id,),
    )
    assert earlier.scores == pytest.approx([hits[0].score], abs=1e-4)
    assert earlier.seconds > 0
    page = memory.recall_log(limit=1)
    assert queries(page) + queries(memory.recall_log(cursor=page.cursor)) == ["approval", "refunds"]
    clock.advance(days=1.5)
    assert queries(memory.recall_log()) == ["approval"]
    memory.set_recall_log(0)
    memory.set_recall_log(30)
    assert queries(memory.recall_log()) == []


def test_queries_keep_to_their_scope_and_are_masked(memory):
    memory.set_recall_log(30)
    ada = memory.scope(user="ada")
    asking = {
        "plain": ada.scope(max_sensitivity="low"),
        "shop": ada.scope(project="shop", max_sensitivity="low"),
        "high": ada,
        "bo": memory.scope(user="bo"),
        "elsewhere": memory.scope(tenant="acme", user="ada"),
    }
    for query, view in asking.items():
        view.recall(query)
        view.feedback(query)
    for read in (lambda view, **o: view.recall_log(**o), lambda view, **o: view.labels(**o)):
        assert queries(read(asking["plain"])) == ["plain"]
        assert queries(read(asking["shop"], all_users=True)) == ["shop"]
        assert queries(read(ada.scope(project=ALL))) == ["high", "shop", "plain"]
        assert queries(read(memory)) == []
        assert queries(read(memory, all_users=True)) == ["bo", "high", "plain"]
    secret = "is password=hunter2Xq9! still right?"
    ada.recall(secret)
    ada.feedback(secret)
    assert "hunter2" not in f"{ada.recall_log()}{ada.labels()}"


def test_erasure_reaches_queries_even_those_not_yet_saved(open_memory):
    memory, other = open_memory(), open_memory()
    memory.set_recall_log(30)
    ada = memory.scope(user="ada")
    door, tea = ada.remember("The door code is in the drawer."), ada.remember("I like tea.")
    ada.recall("door code", k=1)
    ada.feedback("door code", helpful=[door.id])
    ada.feedback("tea", helpful=[tea.id])
    ada.erase(door.id)
    assert (queries(ada.recall_log()), queries(ada.labels())) == ([], ["tea"])
    other.scope(user="ada").recall("tea")
    memory.erase_user("ada")
    assert (queries(other.scope(user="ada").recall_log()), queries(ada.labels())) == ([], [])


def test_the_report_names_the_weakest_queries_and_the_unused_memories(open_memory):
    memory = open_memory(embedder="default")
    assert memory.recall_report().days == 0
    memory.set_recall_log(30)
    memory.remember("Refunds over 50 need approval.")
    unused = memory.remember("The office plants are watered on Fridays.")
    memory.recall("Do refunds need approval?", k=1)
    memory.recall("How do bees make honey?", min_score=0.9)
    memory.feedback("How do bees make honey?")
    report = memory.recall_report()
    assert (report.recalls, report.recalls_by_day, report.labels) == (2, {"2026-03-01": 2}, 1)
    assert (report.empty_share, report.weak_share) == (0.5, 0)
    assert queries(report.weakest) == ["How do bees make honey?", "Do refunds need approval?"]
    assert (report.memories, report.never_used, report.oldest_unused[0].id) == (2, 1, unused.id)


def test_feedback_is_checked_and_moves_nothing(memory):
    good, bad = memory.remember("Refunds need approval."), memory.remember("Refunds are rare.")
    before = [(hit.id, hit.score, hit.record.salience) for hit in memory.recall("refunds")]
    memory.feedback("refunds", helpful=[good.id], unhelpful=[bad.id])
    assert [(hit.id, hit.score, hit.record.salience) for hit in memory.recall("refunds")] == before
    with pytest.raises(NotFound):
        memory.scope(user="bo").feedback("refunds", helpful=[good.id])
    with pytest.raises(InvalidInput, match="both"):
        memory.feedback("refunds", helpful=[good.id], unhelpful=[good.id])
    assert [(one.helpful, one.unhelpful) for one in memory.labels()] == [((good.id,), (bad.id,))]


def desk(view):
    """A store with a habit that the shipped ranker lacks: the answer is always the tool's line."""
    turns = view.add_messages(
        [
            {"role": role, "content": text, "tool_call_id": "c"}
            for thing in THINGS
            for role, text in (
                ("user", f"I checked the {thing} status."),
                ("user", f"We need my {thing} status today."),
                ("tool", f"{thing} status: every check passed, queue empty, disk fine, 3 workers idle"),
            )
        ],
        thread="t",
    )
    return {f"{thing} status": turns[3 * n : 3 * n + 3] for n, thing in enumerate(THINGS)}


def answered(view, questions):
    return sum(view.recall(query, k=1)[0].id == turns[2].id for query, turns in questions.items())


@pytest.mark.slow
def test_tuning_is_adopted_on_evidence_reaches_everyone_and_can_be_reset(open_memory, clock):
    memory, elsewhere = open_memory(), open_memory()
    ada, bo, stranger = memory.scope(user="ada"), elsewhere.scope(user="bo"), elsewhere.scope(tenant="acme")
    labelled, unseen, foreign = desk(ada), desk(bo), desk(stranger)
    clock.advance(hours=1)
    untuned = answered(bo, unseen)
    for count, (query, turns) in enumerate(labelled.items()):
        if count == 5:
            early = memory.tune()
            assert (early.adopted, early.queries, early.more_labels) == (False, 5, 45)
        ada.feedback(query, helpful=[turns[2].id])
    assert answered(bo, unseen) == untuned < 5
    tuning = memory.tune()
    assert (tuning.adopted, tuning.queries) == (True, len(THINGS))
    assert tuning.after > tuning.before + 0.1
    assert answered(bo, unseen) > 20
    assert answered(stranger, foreign) == untuned
    assert not memory.tune(reset=True).adopted
    assert answered(bo, unseen) == untuned
    assert len(ada.labels().items) == len(THINGS)


def test_labels_that_agree_with_the_ranker_or_with_nothing_change_nothing(memory, clock):
    questions = desk(memory)
    clock.advance(hours=1)
    chance = Random(0)
    for query in questions:
        memory.feedback(query, helpful=[memory.recall(query, k=1)[0].id])
    assert "no better" in memory.tune().reason
    memory.erase_all(thread="t")
    questions = desk(memory)
    clock.advance(hours=1)
    for query, turns in questions.items():
        memory.feedback(query, helpful=[chance.choice(turns).id])
    assert not memory.tune().adopted
