import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mnemeter import Memory
from mnemeter.api.verbs.catalogue import catalogue
from mnemeter.model.errors import Conflict, Forbidden, InvalidInput, NotFound, RateLimited, Unauthenticated
from mnemeter.model.record import plain
from mnemeter.model.times import DAY, SECOND
from mnemeter.server.auth.access import Gatekeeper
from mnemeter.server.auth.keys import create_key, list_keys, revoke_key
from mnemeter.server.auth.rates import RateLimiter
from mnemeter.store.service import claim_request, finish_request, release_request, try_lease


@pytest.fixture
def memory():
    with Memory(":memory:", embedder="hashing") as opened:
        yield opened


@pytest.fixture
def stored(location):
    with Memory(location, embedder="hashing") as opened:
        yield opened


def caller(memory, **rights):
    return Gatekeeper(memory).admit(f"Bearer {create_key(memory, **rights)[1]}")


def seen(who, **claim):
    view = who.view(claim, "list")
    listed = {record.text for record in view.list()}
    assert {hit.text for hit in view.recall("note", k=50)} == listed
    return listed


def test_revoking_the_last_key_does_not_open_the_server(stored):
    gate = Gatekeeper(stored)
    assert gate.admit(None).admin
    key, secret = create_key(stored, tenant="acme", agents=["a"], shared=[{"user": "team"}], rate=99)
    assert list_keys(stored) == [key]
    assert gate.admit(f"bearer {secret}").id == key.id
    forged = secret[:-1] + ("1" if secret[-1] == "0" else "0")
    for header in (None, "Bearer ", secret, f"Basic {secret}", f"Bearer {forged}", "Bearer é\0\ud800"):
        with pytest.raises(Unauthenticated):
            gate.admit(header)
    assert revoke_key(stored, key.id) == revoke_key(stored, secret)
    for header in (None, f"Bearer {secret}"):
        with pytest.raises(Unauthenticated):
            Gatekeeper(stored).admit(header)


def test_only_the_admin_key_crosses_tenants(memory):
    memory.scope(tenant="acme").remember("acme note")
    gate = Gatekeeper(memory, "sesame")
    assert seen(gate.admit("Bearer sesame"), tenant="acme") == {"acme note"}
    with pytest.raises(Unauthenticated):
        gate.admit("Bearer sesam")
    with pytest.raises(Forbidden):
        seen(caller(memory), tenant="acme")
    with pytest.raises(InvalidInput):
        Gatekeeper(memory, " ")


@pytest.mark.parametrize(
    ("rights", "claim", "verb"),
    [
        ({"user": "ada"}, {"user": "bo"}, "remember"),
        ({"user": "ada"}, {"also": [{"user": "bo"}]}, "remember"),
        ({"agents": ["a"]}, {"agent": "b"}, "remember"),
        ({"agents": ["a", "b"]}, {}, "remember"),
        ({"projects": ["p"]}, {"project": "q"}, "remember"),
        ({"projects": ["p"]}, {"also": [{"project": "q"}]}, "remember"),
        ({"projects": ["p", "q"]}, {"user": "ada"}, "erase_all"),
        ({"max_sensitivity": "low"}, {"max_sensitivity": "medium"}, "remember"),
        ({"write": False}, {}, "remember"),
        ({}, {}, "maintain"),
        ({}, {}, "consolidate"),
        ({"agents": ["a"]}, {}, "erase_user"),
        ({"projects": ["p"]}, {}, "erase_user"),
        ({"max_sensitivity": "high"}, {}, "erase_user"),
    ],
)
def test_a_claim_only_narrows(memory, rights, claim, verb):
    with pytest.raises(Forbidden):
        caller(memory, **rights).view(claim, verb)


@pytest.mark.parametrize(
    "claim", [{"user": None}, {"user": ""}, {"usr": "a"}, {"also": "a"}, {"also": 1}, {"all_projects": 1}, []]
)
def test_a_malformed_claim_is_not_the_default(memory, claim):
    with pytest.raises(InvalidInput):
        caller(memory).view(claim, "list")


def test_a_users_key_erases_no_other_user(memory):
    memory.scope(user="bo").remember("bo note")
    with pytest.raises(InvalidInput):
        caller(memory, user="ada").view(None, "erase_user").erase_user("bo")
    assert caller(memory).view(None, "erase_user").erase_user("bo") == 1


def test_a_project_key_reads_bucket_wide_records_but_cannot_change_them(memory):
    wide = memory.remember("wide note", key="slot")
    for project in "pqr":
        memory.scope(project=project).remember(f"{project} note")
    who = caller(memory, projects=["p", "q"])
    assert seen(who, all_projects=True) == {"wide note", "p note", "q note"}
    view = who.view({"project": "p"}, "remember")
    own = view.remember("wide note", key="slot", tags=["mine"])
    for change in (view.erase, view.retract, view.contest, view.pin, view.reinforce):
        with pytest.raises(Forbidden):
            change(wide.id)
    with pytest.raises(Forbidden):
        view.merge([own.id, wide.id], "both")
    assert view.erase_all() == 2
    assert memory.get(wide.id) == wide


def test_shared_scopes_are_read_only_and_under_the_keys_ceiling(memory):
    team = memory.scope(tenant="acme", user="team")
    shared = team.remember("team note")
    team.remember("secret note", sensitivity="high")
    team.scope(project="x").remember("project note")
    who = caller(memory, tenant="acme", user="ada", max_sensitivity="medium", shared=[{"user": "team"}])
    assert seen(who) == seen(who, also=[{"user": "team"}]) == {"team note"}
    assert seen(who, also=[]) == seen(who, max_sensitivity="public") == set()
    for wider in ({"project": "x"}, {"all_projects": True}, {"max_sensitivity": "high"}):
        with pytest.raises(Forbidden):
            seen(who, also=[{"user": "team", **wider}])
    with pytest.raises(InvalidInput, match="only reads"):
        who.view(None, "erase").erase(shared.id)


def test_rates_are_per_key_and_refill(memory):
    now = [0.0]
    rates = RateLimiter(lambda: now[0])
    for key in "aab":
        rates.spend(key, 2)
    with pytest.raises(RateLimited) as refused:
        rates.spend("a", 2)
    assert refused.value.retry_after == 0.5
    now[0] = 0.5
    rates.spend("a", 2)
    gate, header = Gatekeeper(memory), f"Bearer {create_key(memory, rate=0.001)[1]}"
    gate.admit(header)
    with pytest.raises(RateLimited):
        gate.admit(header)


def test_a_lease_has_one_holder_until_it_ends(stored):
    database = stored._engine.database
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: try_lease(database, "job", 0, 10), range(8))) == 1
    assert try_lease(database, "job", 10 * SECOND, 10)


def test_a_replay_is_exact_and_keeps_no_text(stored):
    database, ada = stored._engine.database, stored.scope(user="ada")
    assert claim_request(database, "me", "k", "body", 0) is None
    with pytest.raises(Conflict, match="still running"):
        claim_request(database, "me", "k", "body", 0)
    release_request(database, "me", "k")
    assert claim_request(database, "me", "k", "body", 0) is None
    reply = [plain(ada.remember("The code is swordfish", tags=["swordfish"]))]
    finish_request(database, "me", "k", reply)
    assert claim_request(database, "me", "k", "body", 0).reply == reply
    assert claim_request(database, "you", "k", "body", 0) is None
    with pytest.raises(InvalidInput, match="different request"):
        claim_request(database, "me", "k", "other", 0)
    with database.read() as session:
        assert "swordfish" not in repr(session.rows("SELECT * FROM requests"))
    ada.erase_all()
    with pytest.raises(Conflict, match="erased"):
        claim_request(database, "me", "k", "body", 0)
    assert claim_request(database, "me", "k", "body", 2 * DAY) is None


def test_the_commands_show_a_secret_once_and_never_store_it(tmp_path):
    path = str(tmp_path / "memory.db")

    def keys(*arguments):
        command = [sys.executable, "-m", "mnemeter", "keys", *arguments, "--db", path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    secret = keys("create", "--tenant", "acme", "--read-only", "--shared", "user=team")
    random_part = secret.rpartition("_")[2]
    assert all(random_part.encode() not in file.read_bytes() for file in Path(tmp_path).iterdir())
    [listed] = json.loads(keys("list", "--json"))
    assert random_part not in str(listed)
    assert listed["rights"]["shared"] == [{"tenant": "acme", "user": "team", "agent": None, "project": None}]
    assert "revoked" in keys("revoke", listed["id"])
    with Memory(path) as memory, pytest.raises(NotFound):
        revoke_key(memory, "unknown")


def test_a_project_key_erases_no_bucket_wide_entity(memory):
    porto = memory.entity("Porto")
    view = caller(memory, projects=["p"]).view(None, "capture")
    view.capture("observation", {"subject": "Porto", "predicate": "is", "object": "sunny"})
    view.erase_all()
    assert memory.get(porto.id) == porto


def test_a_verb_that_declares_nothing_is_refused():
    class Extended(Memory):
        def wipe(self) -> None: ...

    with pytest.raises(TypeError, match="wipe does not say"):
        catalogue(Extended)


def test_a_key_lists_and_counts_only_the_users_that_it_reaches(tmp_path):
    with Memory(tmp_path / "memory.db", embedder="hashing") as store:
        for user, project in (("ada", "a"), ("bob", "b"), ("eve", "c")):
            store.scope(user=user, project=project).remember("a note")
        for rights, scope, names in (
            ({"user": "bob"}, {"all_projects": True}, ["bob"]),
            ({"projects": ["a", "b"]}, {"all_projects": True}, ["ada", "bob"]),
            ({"projects": ["a", "b"]}, {}, []),
            ({"projects": ["a"], "shared": [{"project": "c"}]}, {}, ["ada"]),
        ):
            caller = Gatekeeper(store).admit(f"Bearer {create_key(store, **rights)[1]}")
            assert [user.name for user in caller.view(scope, "users").users()] == names
            assert caller.view(scope, "metrics").metrics(all_users=True).total_records == len(names)


@pytest.mark.parametrize("verb", ["tune", "set_recall_log"])
def test_only_a_key_to_the_whole_tenant_governs_it(memory, verb):
    for rights in ({"user": "ada"}, {"projects": ["shop"]}, {"max_sensitivity": "low"}, {"write": False}):
        with pytest.raises(Forbidden):
            caller(memory, tenant="acme", **rights).view({}, verb)
    assert caller(memory, tenant="acme", max_sensitivity="hyper").view({}, verb).tune().queries == 0


def test_a_users_key_reads_no_other_users_queries(memory):
    memory.scope(user="bo").feedback("bo's question")
    memory.scope(user="ada").feedback("ada's question")
    view = caller(memory, user="ada", max_sensitivity="hyper").view({}, "labels")
    assert [one.query for one in view.labels(all_users=True)] == ["ada's question"]
