"""Every writing verb, called through a server with marked text. After an erasure no mark is anywhere."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from secrets import token_hex

import httpx
import pytest
from formats.make_fixture import FOLDER

from mnemeter import Conflict, Memory
from mnemeter.api.memory import VERBS
from mnemeter.server.app import create_app
from mnemeter.server.running import serving
from mnemeter.store import schema
from mnemeter.store.service import claim_request
from mnemeter.store.settings import read_settings
from mnemeter.transfer.archive import export_archive
from mnemeter.transfer.backup import backup

MARK = "qzmark"
USER, PROJECT = f"{MARK}user", f"{MARK}project"
# In a child: closing a file here would drop this process's SQLite locks on it.
SCAN = """
import pathlib, re, sys
for file in pathlib.Path(sys.argv[1]).iterdir():
    print(*{word.decode() for word in re.findall(sys.argv[2].encode() + b"[a-z]*", file.read_bytes())})
"""


def marked(what):
    return f"{MARK}{what} {token_hex(4)}"


def note(view, **fields):
    return view.remember(marked("note"), **fields).id


def why():
    return {"reason": marked("reason"), "actor": marked("actor")}


def fields():
    return {"tags": [marked("tag")], "metadata": {marked("field"): marked("value")}}


def faded(view):
    view.set_pruning(below=0.1, min_age_days=0)
    view.penalize(note(view), 1)
    return {}


def lessons(view):
    for _ in range(2):
        calls = [{"tool": f"{MARK}tool{step}"} for step in "abc"]
        view.record_outcome(note(view, type="episodic", payload={"tool_graph": calls}), "success")
    return {}


def turn(view):
    messages = [{"role": "user", "content": marked("turn"), "name": marked("speaker"), "id": marked("id")}]
    return {"messages": messages, "thread": marked("thread")}


def thread(view):
    return {"thread": view.add_messages(**turn(view))[0].thread}


def queued(view):
    thread(view)
    return {}


def failing_model(prompt):
    raise RuntimeError(marked("error"))


# Each gives a verb's arguments, and may first store what they refer to.
ARGUMENTS = {
    "remember": lambda view: {
        "text": marked("text"),
        "key": marked("key"),
        "triple": [marked("subject"), marked("verb"), marked("object")],
        "provenance": [{"kind": "artifact", "ref": marked("source")}],
        "evidence": [note(view)],
        **fields(),
    },
    "remember_many": lambda view: {"notes": [{"text": marked("many"), **fields()}]},
    "add_messages": turn,
    "capture": lambda view: {
        "kind": "observation",
        "content": {"subject": marked("subject"), "predicate": marked("verb"), "object": marked("object")},
        "source": marked("source"),
        **fields(),
    },
    "supersede": lambda view: {"id": note(view), "text": marked("version"), **why()},
    "fork": lambda view: {"id": note(view), "text": marked("fork"), **why()},
    "merge": lambda view: {"ids": [note(view), note(view)], "text": marked("merged"), **why()},
    "annotate": lambda view: {"id": note(view, **fields()), **fields(), **why()},
    "contest": lambda view: {"id": note(view), "by": note(view), **why()},
    "mark_outdated": lambda view: {"id": note(view), "by": note(view), **why()},
    "retract": lambda view: {"id": note(view), **why()},
    "reinforce": lambda view: {"id": note(view), **why()},
    "penalize": lambda view: {"id": note(view), "amount": 0.1, **why()},
    "pin": lambda view: {"id": note(view)},
    "record_outcome": lambda view: {
        "id": note(view, type="episodic"),
        "outcome": "failure",
        "reason": marked("reason"),
    },
    "entity": lambda view: {
        "name": marked("entity"),
        "aliases": [marked("alias")],
        "types": [marked("type")],
    },
    "relate": lambda view: {
        "source_id": note(view),
        "predicate": marked("predicate"),
        "target_id": note(view),
    },
    "set_repository": lambda _: {"repository": marked("repository")},
    "set_instructions": lambda view: {"text": marked("instructions")},
    "add_document": lambda view: {"name": f"{MARK}name", "text": marked("document")},
    "set_pruning": lambda view: {"below": 0.1},
    "prune": faded,
    "consolidate": lessons,
    "maintain": lessons,
    "extract": queued,
    "feedback": lambda view: {"query": marked("query"), "helpful": [note(view)], "unhelpful": [note(view)]},
    "set_recall_log": lambda view: {"days": 30},
    "tune": lambda view: {},
    "erase": lambda view: {"id": [note(view), note(view)]},
    "erase_all": thread,
    "erase_user": lambda view: {"user": f"{MARK}other"},
}


def erase_each(root, view):
    view.erase([record.id for record in (*view.list(retired=True, limit=1000), *view.documents())])
    view.set_instructions("")
    view.set_repository("", replacing=view.repositories()[PROJECT])


# With the names that rightly outlive each.
ERASURES = {
    "user": (lambda root, view: root.erase_user(USER), set()),
    "project": (lambda root, view: view.erase_all(), {USER}),
    "ids": (erase_each, {USER, PROJECT}),
}


def in_tables(memory, location):
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if "://" in location:
        listing = (
            "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname = "
            f"'{location.rpartition('schema=')[2]}'"
        )
    with memory._engine.database.read() as session:
        tables = [name for (name,) in session.rows(listing)]
        assert len(tables) > 10
        rows = {table: session.rows(f"SELECT * FROM {table}") for table in tables}
    return {
        (table, str(value)) for table in tables for row in rows[table] for value in row if MARK in str(value)
    }


def in_files(folder):
    command = [sys.executable, "-c", SCAN, str(folder), MARK]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_there_is_a_way_to_call_every_writing_verb():
    assert ARGUMENTS.keys() == {name for name, verb in VERBS.items() if verb.writes}


@pytest.mark.parametrize("erasure", ERASURES)
def test_no_writing_verb_leaves_text_behind(location, erasure, tmp_path):
    erase, spared = ERASURES[erasure]
    with (
        Memory(location, embedder="hashing", extractor=failing_model) as store,
        serving(create_app(store, maintain_every=0, extract_every=0)) as url,
        httpx.Client(base_url=url, trust_env=False) as http,
        Memory(url) as root,
    ):

        def send(verb, key, body):
            return http.post(f"/v1/{verb}", json=body, headers={"Idempotency-Key": key})

        view, sent = store.scope(user=USER, project=PROJECT), []
        root.remember("a bystander")
        # Those that hold text are called twice, so that there is something to replace.
        for verb in [name for name in VERBS if VERBS[name].writes] + ["set_instructions", "add_document"]:
            scope = {} if verb == "erase_user" else {"user": USER, "project": PROJECT}
            request = verb, token_hex(8), ARGUMENTS[verb](view) | {"scope": scope}
            first, again = send(*request), send(*request)
            assert first.status_code == 200, first.text
            if verb not in ("prune", "extract"):  # these returned what is erased, and an error's text
                assert again.json() == first.json()
            sent.append(request)
        assert {table.rpartition(".")[2] for table, _ in in_tables(store, location)} >= {"records", "edges"}

        erase(root, root.scope(user=USER, project=PROJECT))

        for request in sent:
            assert MARK not in send(*request).text
        assert {found for found in in_tables(store, location) if found[1] not in spared} == set()
        export_archive(tmp_path / "copies" / "export.jsonl", location)
        if "://" not in location:
            backup(tmp_path / "copies" / "backup.db", location)
        for folder in tmp_path.iterdir():
            assert {word for word in in_files(folder) if not word.startswith(tuple(spared))} == set()
        assert [record.text for record in root.list()] == ["a bystander"]


def test_a_retry_gets_its_own_instructions_and_leaves_later_ones(location):
    with Memory(location, embedder="hashing") as store, serving(create_app(store, maintain_every=0)) as url:
        body, key = {"text": " Be brief. ", "scope": {"project": "p"}}, {"Idempotency-Key": "k"}
        for _ in range(2):
            reply = httpx.post(f"{url}/v1/set_instructions", json=body, headers=key, trust_env=False)
            assert reply.json() == "Be brief."
            store.scope(project="p").set_instructions("Be kind.")
        assert reply.headers["idempotency-replayed"] == "true"


OLD_REPLIES = [
    marked("instructions"),
    {"id": "m_1", "name": marked("name"), "size": 3, "project": PROJECT},
    {"source": "m_1", "predicate": marked("predicate"), "target": "m_2"},
    {"turns": 0, "errors": [marked("error")]},
]


def test_an_upgrade_takes_the_text_out_of_old_replies(location, tmp_path, monkeypatch):

    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:3])
        with Memory(location, embedder="hashing") as old, old._engine.database.write() as session:
            digest = read_settings(session).digest
            session.run_many(
                "INSERT INTO requests VALUES ('me', ?, ?, 0, ?)",
                [
                    (digest(str(n)), digest("body"), json.dumps(one))
                    for n, one in enumerate([7, *OLD_REPLIES])
                ],
            )
    with Memory(location, embedder="hashing") as store:
        assert in_tables(store, location) == set()
        assert claim_request(store._engine.database, "me", "0", "body", 0).reply == 7
        for number in range(len(OLD_REPLIES)):
            with pytest.raises(Conflict, match="carried out"):
                claim_request(store._engine.database, "me", str(number + 1), "body", 0)
        assert all(in_files(folder) == set() for folder in tmp_path.iterdir())


def test_an_upgrade_with_no_such_reply_rewrites_nothing(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((FOLDER / "v3.db.gz").read_bytes()))
    Memory(path).close()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT scrubs_pending FROM settings").fetchone() == (0,)
