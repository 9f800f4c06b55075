import subprocess
import sys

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
