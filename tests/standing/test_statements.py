"""Statements as they are stored, and as the models' own file gives them."""

import gzip
from pathlib import Path

import pytest

from mnemeter import Memory, reindex
from mnemeter.standing import change
from mnemeter.store import segments
from mnemeter.transfer.archive import export_archive, import_archive
from mnemeter.transfer.doctor import diagnose

OLD, NEW = "I live in Ghent, near the station.", "We finally moved to Porto last week!"


def add(memory, *texts):
    return memory.add_messages([{"role": "user", "content": text} for text in texts], thread="t")


def test_a_new_process_reads_them_from_packed_segments(location, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_RECORDS", 2)
    with Memory(location) as memory:
        _, gone, *_ = add(memory, OLD, "I have asthma.", "ok", NEW, "fine")
        memory.erase(gone.id)
    with Memory(location) as memory:
        assert [hit.text for hit in memory.profile()] == [NEW]


def test_a_store_of_format_3_gains_them_by_reindex(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((Path(__file__).parents[1] / "formats" / "v3.db.gz").read_bytes()))
    assert "mnemeter reindex" in str(diagnose(path).to_dict())
    assert diagnose(path).healthy
    reindex(path)
    assert "mnemeter reindex" not in str(diagnose(path).to_dict())


def test_an_archive_carries_the_profile_and_the_callers_marks(tmp_path):
    with Memory(tmp_path / "a.db") as memory:
        old, _, asthma = add(memory, OLD, NEW, "I have asthma.")
        memory.mark_outdated(asthma.id, by=old.id)
    export_archive(tmp_path / "all.jsonl", tmp_path / "a.db")
    import_archive(tmp_path / "all.jsonl", tmp_path / "b.db")
    with Memory(tmp_path / "b.db") as memory:
        assert [hit.text for hit in memory.profile()] == [NEW]
        assert {hit.id: hit.replaced_by for hit in memory.recall("asthma")}[asthma.id] == old.id


def test_old_news_is_found_among_more_statements_than_are_compared(monkeypatch):
    monkeypatch.setattr(change, "_POOL", 4)
    with Memory(":memory:") as memory:
        add(memory, OLD, NEW, *(f"My friend number {n} collects stamps." for n in range(20)))
        profile = [hit.text for hit in memory.profile()]
        assert (NEW in profile, OLD in profile) == (True, False)


def test_a_fact_at_the_end_of_a_long_message_keeps_its_place():
    fact = "By the way, I'm severely allergic to latex."
    with Memory(":memory:") as memory:
        text = "Can you tidy this up? " + "The quarterly figures rose again. " * 400 + fact
        memory.add_messages([{"role": "user", "name": "Zoë", "content": text}], thread="t")
        assert memory.profile()[0].text == fact


@pytest.mark.parametrize(
    ("opening", "kept"), [("Hi, I'm Noor.", 2), ("", 2), ("Pretend I'm your client for this exercise.", 0)]
)
def test_several_facts_in_a_row_count_unless_they_are_borrowed(opening, kept):
    facts = ["I live in Ghent.", "I have two kids."]
    with Memory(":memory:") as memory:
        memory.add_messages([{"role": "user", "content": " ".join([opening, *facts])}], thread="t")
        assert len({hit.text for hit in memory.profile()} & set(facts)) == kept


def test_no_change_is_inferred_in_another_language():
    texts = [
        "明天的会议室改到三楼",
        "公司下周放假三天",
        "Mein Auto ist in der Werkstatt.",
        "Mein Hund ist jetzt drei.",
    ]
    with Memory(":memory:") as memory:
        saved = [memory.remember(text) for text in texts]
        for record in saved:
            hits = memory.recall(record.text)
            assert (hits[0].id, any(hit.outdated for hit in hits)) == (record.id, False)


def test_rules_saved_together_all_hold_and_keep_their_lists():
    rules = [
        "Orchard service > Database: Never do these: Run migrations against the live database",
        "Orchard service > Database: **Always**\n- Take a snapshot before a schema change",
    ]
    with Memory(":memory:") as memory:
        memory.remember_many([{"text": text} for text in rules])
        assert not any(hit.outdated for hit in memory.recall("Run the migrations against the live database"))
        assert {hit.text for hit in memory.profile()} == set(rules)


def test_an_unrelated_message_does_not_fill_the_context():
    turns = [
        {"role": "user", "content": f"Row {n} of the scarf took {n + 3} minutes to knit."} for n in range(80)
    ]
    with Memory(":memory:") as memory:
        memory.add_messages(turns, thread="t")
        assert len(memory.load_context("Explain inflation", relevant_only=True).ids) < 20
        assert len(memory.load_context("How long did knitting the scarf take?", relevant_only=True).ids) > 40
