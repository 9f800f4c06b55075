import json
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import psycopg
import pytest
from postgres_server import PASSWORD

from mnemeter import EmbedderError, InvalidInput, Memory, StoreError, reindex
from mnemeter.embedding import load_encoder
from mnemeter.engine import claim_embedder
from mnemeter.evaluation import load_dataset
from mnemeter.evaluation.systems.disposable import disposables_in
from mnemeter.evaluation.systems.ours import Mnemeter
from mnemeter.store import schema
from mnemeter.store.buckets import list_buckets, lock_bucket
from mnemeter.store.location import open_database
from mnemeter.store.postgres_url import parse_url
from mnemeter.store.segments import SEGMENT_RECORDS
from mnemeter.transfer.doctor import diagnose, rebuild


@pytest.fixture
def store(postgres_url):
    return postgres_url


@pytest.fixture
def sql(postgres_url):
    url = parse_url(postgres_url)

    def run(statement):
        with psycopg.connect(url.for_libpq, autocommit=True) as connection:
            connection.execute(f"SET search_path = {url.schema}, public")
            cursor = connection.execute(statement.replace("SCHEMA_NAME", url.schema))
            return cursor.fetchall() if cursor.description else None

    return run


def test_ten_processes_start_at_once(store, open_memory, seen):
    script = (
        "import sys; from mnemeter import Memory; import mnemeter.store.postgres; print(flush=True); input();"
        "Memory(sys.argv[1], embedder='hashing').remember('note ' + sys.argv[2])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    children = [subprocess.Popen([sys.executable, "-c", script, store, str(n)], **pipes) for n in range(10)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
    assert [(child.communicate()[1], child.returncode) for child in children] == [(b"", 0)] * 10
    assert seen(open_memory()) == [f"note {n}" for n in range(10)]


def test_it_recovers_after_a_restart(memory, postgres_server, seen):
    memory.remember("note one")
    postgres_server.restart()
    memory.remember("note two")
    postgres_server.stop("immediate")
    with pytest.raises(StoreError, match="server is running"):
        memory.remember("note lost")
    postgres_server.start()
    assert seen(memory) == ["note one", "note two"]


@pytest.mark.parametrize("password", ["s3cret", "a@s3cret", "a/s3cret", "s3cret%zz"])
def test_errors_do_not_show_the_password(postgres_server, password):
    with pytest.raises((StoreError, InvalidInput)) as caught:
        Memory(postgres_server.url.replace(PASSWORD, password))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_foreign_tables_are_refused_untouched(open_memory, sql):
    sql("CREATE SCHEMA SCHEMA_NAME; CREATE TABLE SCHEMA_NAME.records (mine int)")
    with pytest.raises(StoreError, match="not a mnemeter store"):
        open_memory()
    assert sql("SELECT tablename FROM pg_tables WHERE schemaname = 'SCHEMA_NAME'") == [("records",)]


def test_a_migration_is_all_or_nothing_and_a_newer_store_is_refused(memory, open_memory, sql, monkeypatch):
    before, addition = list(schema.MIGRATIONS), "CREATE TABLE extra (data BLOB)"
    monkeypatch.setattr(schema, "MIGRATIONS", [*before, (addition, "nonsense")])
    with pytest.raises(StoreError, match="syntax"):
        open_memory()
    monkeypatch.setattr(schema, "MIGRATIONS", [*before, (addition,)])
    open_memory()
    monkeypatch.setattr(schema, "MIGRATIONS", before)
    with pytest.raises(StoreError, match="newer mnemeter"):
        open_memory()
    assert sql("SELECT version FROM mnemeter_format") == [(len(before) + 1,)]


def test_an_ordinary_role_needs_no_pgvector_and_gets_the_view_once_it_is_there(postgres_server, sql):
    sql("CREATE ROLE plain LOGIN PASSWORD 'plain'")
    sql("CREATE DATABASE plain OWNER plain")
    url = f"postgresql://plain:plain@127.0.0.1:{postgres_server.port}/plain"
    with Memory(url, embedder="hashing") as memory:
        assert memory.remember("note").id == memory.recall("note")[0].id
    assert diagnose(url).healthy and rebuild(url) == 1
    with psycopg.connect(postgres_server.url, dbname="plain", autocommit=True) as administrator:
        administrator.execute("CREATE EXTENSION vector")  # fails if it was there
        assert rebuild(url) == rebuild(url) == 1
        assert administrator.execute("SELECT text FROM mnemeter.passage_vectors").fetchall() == [("note",)]


def test_pgvector_can_search_the_stored_vectors(memory, sql):
    for text in ("green tea in the morning", "the train to Oslo", "green tea in the evening"):
        memory.remember(text)
    nearest = sql(
        "SELECT text FROM passage_vectors ORDER BY embedding <=> "
        "(SELECT embedding FROM passage_vectors WHERE text LIKE '%morning')"
    )
    assert [text.split()[-1] for (text,) in nearest] == ["morning", "evening", "Oslo"]


def test_a_read_is_a_snapshot_and_other_buckets_do_not_wait(memory, store):
    memory.remember("note")
    database = open_database(store)
    with database.read() as reading, database.write() as writing:
        assert len(list_buckets(reading)) == 1
        lock_bucket(writing, ("", "", ""))
        memory.scope(user="ada").remember("note")
        assert len(list_buckets(reading)) == 1
        with pytest.raises(StoreError, match="lock"), database.write(wait=False, alone=True):
            pass
    database.close()


def test_only_one_first_embedder_wins(memory, store, sql):
    database = open_database(store)
    with ThreadPoolExecutor() as threads:
        with database.write() as session:
            claim_embedder(session, load_encoder("hashing"), 7)
            rival = threads.submit(memory.remember, "note")
            while not rival.done() and not sql("SELECT 1 FROM pg_locks WHERE NOT granted"):
                pass
        with pytest.raises(EmbedderError, match="7-dimension"):
            rival.result()
    database.close()


def test_segments_survive_erasure_and_a_reindex(memory, open_memory, store, sql):
    messages = [{"role": "user", "content": f"note {n}"} for n in range(SEGMENT_RECORDS + 2)]
    memory.erase(memory.add_messages(messages, thread="t")[5].id)
    assert reindex(store, embedder="hashing") == SEGMENT_RECORDS + 1
    assert sql("SELECT generation, segment FROM segments") == [(1, 0)]
    assert len(open_memory().recall("note", k=10_000)) == SEGMENT_RECORDS + 1


def test_closing_gives_up_on_recall_counts_rather_than_wait(location):
    with Memory(location, embedder="hashing") as memory:
        memory.remember("note")
        memory.recall("note")
        database = open_database(location)
        with ThreadPoolExecutor() as threads, database.write(alone=True):
            threads.submit(memory.close).result(timeout=30)
    with database.read() as session:
        assert session.rows("SELECT * FROM properties WHERE name LIKE 'recalls:%'") == []
    database.close()


@pytest.mark.parametrize("command", [["check"], ["eval", "--system", "mnemeter", "--embedder", "hashing"]])
def test_check_and_eval_work_in_schemas_of_their_own(memory, store, sql, seen, tmp_path, command):
    memory.remember("note")
    schemas, next_id = "SELECT nspname FROM pg_namespace ORDER BY 1", "SELECT txid_current()"
    before, [(first,)] = sql(schemas), sql(next_id)
    program = [sys.executable, "-m", "mnemeter", *command, "--db", store, "--json"]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) and PASSWORD not in done.stdout + done.stderr
    assert sql(next_id)[0][0] > first + 5  # it did write here
    assert (sql(schemas), seen(memory)) == (before, ["note"])


def test_both_stores_rank_a_locomo_conversation_alike(postgres_server, test_data):
    [haystack] = islice(load_dataset(test_data / "locomo" / "locomo-dev.json").haystacks(), 1)
    found = []
    for url in (None, postgres_server.url):
        with disposables_in(url):
            system = Mnemeter("hashing")
        system.add(haystack.items)
        found.append([system.search(question.text, 10) for question in haystack.questions])
        system.close()
    assert found[0] == found[1] and all(found[0])
