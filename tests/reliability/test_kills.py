import json

from reliability import kills

from mnemeter import Memory


def test_killed_workers_lose_nothing(location, reliability_script):
    outcome = json.loads(reliability_script("kills", "--kills", 15, "--db", location))
    assert outcome["lost"] == outcome["unsearchable"] == outcome["half_done"] == outcome["errors"] == []
    assert outcome["kills_inside_a_write"] and outcome["acknowledged_revisions"] and outcome["recalls"]


def test_the_audit_notices_damage():
    with Memory(":memory:", embedder="hashing") as memory:
        kills.start_chains(memory)
        assert not kills.audit(memory, [], 0).faults
        gone = memory.remember("parcel gone")
        memory.erase(gone.id)
        memory.retract(memory.list(tags=["first"]).items[0].id)
        memory.add_messages([{"role": "user", "content": "parcel alone"}], thread="short")
        ledger = [
            {"worker": 1, "done": "remember", "records": [[gone.id, gone.text]]},
            {"worker": 1, "error": "database is locked"},
        ]
        assert kills.audit(memory, ledger, 0).faults == [
            gone.id,
            "chain first",
            "thread short",
            "database is locked",
        ]
