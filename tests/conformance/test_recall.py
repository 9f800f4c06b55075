import random

import pytest


def test_meaning_is_found_without_shared_words(open_memory):
    memory = open_memory(embedder=None)
    for text in ("Lunch is at noon.", "The shop runs on Postgres.", "Ana has a cat."):
        memory.remember(text)
    hits = memory.recall("which database do we use?")
    assert hits[0].text == "The shop runs on Postgres."
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] <= scores[0] <= 1
    assert memory.recall("which database do we use?", min_score=scores[0]) == hits[:1]


@pytest.mark.parametrize(
    ("query", "text"),
    [("会议室", "明天的会议室改到三楼"), ("what's on-call for v3.1?", "Mia is on-call for v3.1")],
)
def test_keywords_in_any_script(open_memory, query, text):
    memory = open_memory(embedder="none")
    for stored in ("今天天气很好", text, "Lunch at noon"):
        memory.remember(stored)
    assert memory.recall(query)[0].text == text


def test_queries_are_plain_text(memory):
    record = memory.remember("note")
    pieces = [*"\"'*()%_\\:-^?", "NOT", " OR ", "NEAR/2", "🙂", "\u202e", "31 February", "9999-99-99", " "]
    chance = random.Random(0)
    for _ in range(100):
        query = "".join(chance.choices(pieces, k=4)) + " note"
        assert [hit.id for hit in memory.recall(query)] == [record.id]


def test_the_end_of_a_long_record_is_found_once(memory):
    record = memory.remember("Routine filler about the weather. " * 800 + "The zeppelin docks at Ghent.")
    memory.remember("Lunch is at noon.")
    hits = memory.recall("zeppelin docks")
    assert hits[0].id == record.id
    assert "zeppelin" in hits[0].text
    assert len(hits[0].text) < len(record.text)
    assert len({hit.id for hit in hits}) == len(hits)


def test_filters_apply_before_the_cut_off(memory):
    memory.add_messages([{"role": "user", "content": f"deploy failed {n}"} for n in range(1500)], thread="t")
    rare = {memory.remember(f"lunch {n} deploy", tags=["rare"], metadata={"n": 1}).id for n in range(10)}
    for filters in ({"tags": ["rare"]}, {"where": {"n": 1}}, {"types": ["semantic"]}):
        assert {hit.id for hit in memory.recall("deploy failed", **filters)} == rare
    memory.erase_all(thread="t")
    assert {hit.id for hit in memory.recall("deploy failed")} == rare


def test_recall_and_list_agree_on_which_value_of_a_key_wins(open_memory):
    memory, chance = open_memory(embedder="none"), random.Random(3)
    ada, team = memory.scope(user="ada"), memory.scope(user="team")
    shop, lab = ada.scope(project="shop"), ada.scope(project="lab")
    writers = [ada, shop, lab, team, team.scope(project="shop")]
    readers = [
        shop,
        shop.scope(max_sensitivity="low"),
        ada.scope(also=team),
        shop.scope(also=[writers[4], lab]),
        team.scope(also=[lab, writers[4]]),
        memory.scope(user="nobody", also=[team, shop]),
    ]
    for number in range(40):
        writer = chance.choice(writers)
        record = writer.remember(
            f"setting is v{number}", key=f"k{chance.randrange(5)}", sensitivity=chance.choice(["low", "high"])
        )
        if chance.random() < 0.2:
            writer.retract(record.id, reason="wrong")
        for reader in readers if number % 5 == 4 else ():
            assert {hit.id for hit in reader.recall("setting", k=100)} == {one.id for one in reader.list()}
    assert len(readers[3].list()) == len({one.key for one in readers[3].list()}) > 0
