"""Keep a store of the current format for later releases to open: `python tests/formats/make_fixture.py`."""

import gzip
import json
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from mnemeter import ALL, Memory
from mnemeter.store.schema import MIGRATIONS
from mnemeter.transfer.archive import export_archive

FOLDER = Path(__file__).parent
START = datetime(2026, 3, 1, 9, tzinfo=UTC)
TRANSCRIPT = [
    {"role": "user", "content": "I moved to Porto in May."},
    {"role": "assistant", "content": "How do you like the city?"},
    {"role": "user", "content": "My door code is 4417."},
    {"role": "assistant", "content": "Noted, ありがとう."},
]


def fill(location):
    ticks = count()
    with Memory(location, embedder="hashing", clock=lambda: START + timedelta(seconds=next(ticks))) as store:
        ada = store.scope(user="ada")
        turns = ada.add_messages(TRANSCRIPT, thread="chat")
        ada.erase(turns[2].id)
        ada.remember("Ada drinks tea", key="drink", tags=["food"], metadata={"cups": 2.5})
        ada.remember("Ada drinks coffee", key="drink", tags=["food"], sensitivity="high")
        old = ada.remember("The standup is at nine")
        ada.contest(ada.supersede(old.id, "The standup is at ten", reason="moved").id, actor="bo")
        ada.retract(ada.remember("Ada has a cat").id)
        ada.relate(ada.entity("Ada", aliases=["Countess"]).id, "lives_in", ada.entity("Porto").id, weight=0.5)
        ada.scope(project="shop").remember("Checking the basket", type="working", thread="job")
        for attempt in range(2):
            calls = [{"tool": tool} for tool in ("fetch", "build", "ship")]
            run = ada.remember(f"Release {attempt}", type="episodic", payload={"tool_graph": calls})
            ada.record_outcome(run.id, "success")
        ada.consolidate()
        ada.recall("coffee")
        named = [{"id": "a", "role": "user", "content": "Bo keeps bees", "at": START}]
        store.scope(user="bo").add_messages(named, thread="hive")
        store.scope(tenant="acme", user="ada", agent="clerk").remember("Invoices go out on Fridays")
    with Memory(location, clock=lambda: START, extractor=lambda _: "No JSON here.") as store:
        cy = store.scope(user="cy")
        cy.add_messages(TRANSCRIPT[:1], thread="failed")
        cy.extract()
        cy.add_messages(TRANSCRIPT[:2], thread="pending")


def content(location):
    """Ada's current records, as a reader sees them a day on."""
    with Memory(location, clock=lambda: START + timedelta(days=1)) as store:
        found = (record.to_dict() for record in store.scope(user="ada", project=ALL).list())
        return {record["id"]: record for record in found}


def main():
    name = f"v{len(MIGRATIONS)}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.db")
        fill(path)
        with (FOLDER / f"{name}.db.gz").open("xb") as kept:  # a released fixture never changes
            kept.write(gzip.compress(path.read_bytes(), mtime=0))
        export_archive(FOLDER / f"{name}.jsonl", path)
        (FOLDER / f"{name}.json").write_text(json.dumps(content(path), indent=1) + "\n")


if __name__ == "__main__":
    main()
