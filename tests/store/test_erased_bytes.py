import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

# In a child: closing a file here would drop this process's SQLite locks on it.
SCAN = """
import pathlib, sys
data = b"".join(file.read_bytes() for file in pathlib.Path(sys.argv[1]).iterdir())
print(*(word for word in sys.argv[2:] if word.encode() in data))
"""


def found(path, words):
    command = [sys.executable, "-c", SCAN, str(path.parent), *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("target", ["record", "thread", "project", "user"])
def test_revisions_and_derived_records_leave_no_bytes(memory, path, target):
    user = memory.scope(user="u")
    shop = user.scope(project="shop")
    memory.remember("bystander")
    (turn,) = shop.add_messages([{"role": "user", "content": "quokka"}], thread="t")
    fact = shop.remember("numbat", evidence=[turn.id], tags=["bilby"], triple=("a", "b", "dugong"))
    shop.supersede(fact.id, "wombat", reason="echidna", actor="dingo", sensitivity="high")
    user.remember("survivor", provenance=[{"kind": "event", "ref": turn.id}])
    words = [
        "quokka",
        "numbat",
        "bilby",
        "dugong",
        "wombat",
        "echidna",
        "dingo",
        turn.id,
        fact.id,
        "bystander",
    ]
    assert found(path, words) == words
    {
        "record": lambda: shop.erase(turn.id),
        "thread": lambda: shop.erase_all(thread="t"),
        "project": shop.erase_all,
        "user": lambda: memory.erase_user("u"),
    }[target]()
    assert found(path, words) == ["bystander"]


def rewrites(path):
    """VACUUM raises the schema's version by one."""
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA schema_version").fetchone()[0]


def test_only_a_real_erasure_rewrites_the_file_and_it_takes_replaced_text_too(memory, path):
    shop = memory.scope(user="u", project="shop")
    ids = [shop.remember(f"note {number}").id for number in range(3)]
    shop.set_instructions("quokka")
    shop.add_document("guide", "numbat " * 5000)
    before = rewrites(path)
    shop.set_instructions("wombat")
    shop.add_document("guide", "dingo")
    memory.scope(user="u", project="empty").set_instructions("")
    assert shop.erase([]) == shop.erase_all(thread="none") == memory.erase_user("nobody") == 0
    assert memory.scope(user="u", project="empty").erase_all() == memory.scope(user="v").erase_all() == 0
    assert rewrites(path) == before
    assert shop.erase(ids) == 3
    assert rewrites(path) == before + 1
    assert found(path, ["quokka", "numbat", "wombat", "dingo"]) == ["wombat", "dingo"]
