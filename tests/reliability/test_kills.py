import json

from reliability import kills

from mnemeter import Memory


def test_killed_workers_lose_nothing(location, reliability_script):
    outcome = json.loads(reliability_script("kills", "--kills", 15, "--db", location))
    assert outcome["lost"] == outcome["unsearchable"] == outcome["half_done"] == outcome["errors"] == []
    assert outcome["left_behind"] == []
    for work in ("kills_inside_a_write", "acknowledged_revisions", "recalls", "erasures", "imports", "forks"):
        assert outcome[work], work


def test_the_audit_notices_damage():
    with Memory(":memory:", embedder="hashing") as memory:
        kills.start_chains(memory)
        assert not kills.audit(memory, [], 0).faults
        gone = memory.remember("parcel gone")
        memory.erase(gone.id)
        memory.retract(memory.list(tags=["first"]).items[0].id)
        memory.add_messages([{"role": "user", "content": "parcel alone"}], thread="short")
        kept = memory.remember("parcel kept")
        ledger = [
            {"worker": 2, "doomed": [[kept.id, kept.text], ["unscrubbed", "trace"], ["scrubbed", "none"]]},
            {"worker": 2, "erased": [kept.id]},
            {"worker": 3, "child": "born"},
            {"worker": 1, "done": "remember", "records": [[gone.id, gone.text]]},
            {"worker": 1, "error": "database is locked"},
        ]
        assert kills.audit(memory, ledger, 0, on_disk={"trace"}).faults == [
            gone.id,
            kept.id,
            "unscrubbed",
            "chain first",
            "thread short",
            "database is locked",
            "a forked child did not finish",
        ]
