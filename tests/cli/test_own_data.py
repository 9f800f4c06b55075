import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mnemeter import Memory
from mnemeter.evaluation import evaluate, load_dataset, resolve_systems
from mnemeter.evaluation.datasets.builder import DROPPED, LEFT_OUT
from mnemeter.evaluation.gold.snapshot import FOLLOWED
from mnemeter.evaluation.run.naming import open_source
from mnemeter.model.errors import MnemeterError


@pytest.fixture
def ids(shell):
    with Memory("agent.db") as memory:
        records = {
            "old": memory.remember("The database is MySQL.", key="database"),
            "new": memory.remember("The database is Postgres.", key="database"),
            "refunds": memory.remember("Refunds over 50 € need \x1b[31mapproval."),
            "courier": memory.scope(project="post").remember("Parcels go by bicycle courier."),
            "tea": memory.scope(user="zoë").remember("She drinks green tea."),
        }
    return {name: record.id for name, record in records.items()}


def gold(*rows):
    Path("gold.json").write_text(json.dumps(rows))
    return "gold.json"


def row(query, *labels, **fields):
    return {"query": query, "should_return": labels, **fields}


def saved():
    return [json.loads(line) for line in Path("gold.jsonl").read_text("utf-8").splitlines()]


def expected(dataset):
    return {
        question.text: {haystack.source_ids[item] for item in question.relevant}
        for haystack in dataset.haystacks()
        for question in (*haystack.questions, *haystack.unanswerable)
    }


def test_labels_follow_revisions_and_those_that_match_nothing_are_counted(ids, caplog):
    path = gold(
        row("Which database?", ids["old"], "gone"),
        row("Another user's", ids["tea"]),
        row("Another project's", ids["courier"], project="shop"),
        row("Who keeps bees?"),
    )
    with open_source(path, db="agent.db") as source:
        assert expected(source.dataset) == {"Which database?": {ids["new"]}, "Who keeps bees?": set()}
        assert source.dataset.survey().label_counts == {DROPPED: 3, LEFT_OUT: 2, FOLLOWED: 1}
    assert "gold.json, entry 1: 'gone'" in caplog.text


def test_the_live_store_is_scored_with_its_rivals_and_left_as_it_was(ids):
    path = gold(row("Which database?", ids["old"]), row("What tea?", ids["tea"], scope={"user": "zoë"}))
    before = Path("agent.db").read_bytes()
    with open_source(path, db="agent.db") as source:
        systems = source.adapt(resolve_systems(["mnemeter", "bm25"], embedder="hashing"))
        evaluation = evaluate(source.dataset, systems, ks=[1])
    assert not evaluation.failures
    assert Path("agent.db").read_bytes() == before


def test_mnemeter_is_the_store_itself_and_ignores_later_writes(ids):
    with open_source(gold(row("Which database?", ids["new"])), db="agent.db") as source:
        (haystack,) = source.dataset.haystacks()
        system = source.adapt(resolve_systems(["mnemeter"], embedder="hashing"))[0].make()
        system.add(haystack.items)
        with Memory("agent.db") as memory:
            memory.remember("Which database?")
            assert [haystack.source_ids[id] for id in system.search("Which database?", 1)] == [ids["new"]]
            memory.erase(ids["new"])
        assert ids["new"] not in [haystack.source_ids[id] for id in system.search("Which database?", 5)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_a_spreadsheets_export_gives_the_same_data_set(ids, encoding, mark):
    both = ids["new"], ids["refunds"]
    clean = gold(row("Zoë, which?", *both, asked_at="2024-03-15T08:30:00Z"), row("Bees?"))
    cells = f'"Zoë, which?"|"{", ".join(both)}"|15.03.2024 9:30'
    table = f"Query|\r\n||\r\nQUERY|Should Return|Asked At\r\n{cells}\r\n"
    Path("gold.csv").write_bytes(f"{table}||\r\nBees?||\r\n".replace("|", mark).encode(encoding))
    with open_source("gold.csv", db="agent.db", timezone="Europe/Paris") as source:
        question = next(source.dataset.haystacks()).questions[0]
        with open_source(clean, db="agent.db") as reference:
            assert expected(source.dataset) == expected(reference.dataset)
    assert question.asked_at == datetime(2024, 3, 15, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("query,should_return,asked_at\n\na,b,01/02/2024", "line 3.*ambiguous"),
        ("query,should_return\na, b,c", "line 2 has a value under no heading"),
        ('query,should_return\n"a,b\nc,d', "line 2 is not valid CSV"),
        ("query,should_return\na", "line 2 has no should_return"),
        ('{"query": "a", "should_return": [], "projet": "x"}', "did you mean 'project'"),
        ('{"query": "a", "should_return": [], "scope": "x"}', "scope must be an object"),
        ("query,should_return\na,b", "No label matches"),
        ("query,should_return\na,b\nTotal,", "line 3 looks like a spreadsheet's total"),
        ("query,should_return\n", "no queries"),
    ],
)
def test_a_faulty_gold_list_is_refused(ids, content, message):
    Path("gold.txt").write_text(content)
    with pytest.raises(MnemeterError, match=message), open_source("gold.txt", db="agent.db"):
        pass


@pytest.mark.parametrize(("db", "message"), [(None, "with --db"), ("typo.db", "no store")])
def test_a_gold_list_needs_its_store(ids, db, message):
    with pytest.raises(MnemeterError, match=message), open_source(gold(row("a", ids["new"])), db=db):
        pass
    assert not Path("typo.db").exists()


def test_a_frozen_file_is_the_live_data_set(shell, ids):
    path = gold(row("Which database?", ids["old"], "gone"), row("Tea?", ids["tea"], user="zoë"))
    shell("freeze", path, "-o", "frozen.jsonl")
    frozen = load_dataset("frozen.jsonl")
    with open_source(path, db="agent.db") as source:
        assert frozen.sha256 == source.dataset.sha256
        assert list(frozen.haystacks()) == list(source.dataset.haystacks())
    assert frozen.survey().label_counts[DROPPED] == 1
    assert "--force" in shell.error("freeze", path, "-o", "frozen.jsonl")
    for precious in ("agent.db", path):
        assert "not a frozen data set" in shell.error("freeze", path, "-o", precious, "--force")


def test_labelling_saves_as_it_goes_and_continues(shell, ids):
    Path("queries.txt").write_text("Which database?\nWho keeps bees?\nWhat about refunds?\n")
    command = ("label", "gold.jsonl", "--queries", "queries.txt", "--system", "bm25")
    shell(*command, stdin="7\n1\nn\n")
    assert [line["should_return"] for line in saved()] == [[ids["new"]], []]
    result = shell(*command, "--labelled-by", "a model", stdin="/courier\nv 1\n1, 2\n")
    assert "\x1b" not in result.output
    assert "[31mapproval" in result.output
    with open_source("gold.jsonl", db="agent.db") as source:
        assert expected(source.dataset)["What about refunds?"] == {ids["refunds"], ids["courier"]}
        assert "a model" in source.dataset.labelled_by


def test_typed_queries_keep_their_scope(shell, ids):
    shell("label", "gold.jsonl", "--user", "zoë", stdin="Skipped\ns\nTea?\n1\n\n")
    assert saved() == [{"query": "Tea?", "user": "zoë", "should_return": [ids["tea"]]}]


def test_labelling_does_not_append_to_another_format(shell, ids):
    assert "JSONL" in shell.error("label", gold(row("a", ids["new"])))
