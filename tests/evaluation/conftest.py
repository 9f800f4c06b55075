import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("MNEMETER_TEST_DATA")
    if not folder:
        pytest.skip("set MNEMETER_TEST_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def write_jsonl(tmp_path):
    def write(*rows, encoding="utf-8", newline="\n"):
        path = tmp_path / "data.jsonl"
        lines = (json.dumps(row, ensure_ascii=False) + newline for row in rows)
        path.write_bytes("".join(lines).encode(encoding))
        return path

    return write


@pytest.fixture
def shop_rows():
    def memory(id, text, day, **fields):
        return {"type": "memory", "id": id, "text": text, "at": f"2024-03-0{day}T10:00:00Z", **fields}

    def question(id, query, should_return, **fields):
        return {"type": "question", "id": id, "query": query, "should_return": should_return, **fields}

    return [
        {"type": "dataset", "name": "shop", "labelled_by": "model-labelled", "licence": "MIT"},
        memory("old db", "The database is MySQL.", 1, key="database"),
        memory("new db", "The database is Postgres.", 2, key="database"),
        memory("refunds", "Refunds over 50 € need approval.", 3, thread="gold", speaker="Zoë", role="user"),
        memory("courier", "Parcels go by bicycle courier.", 4, thread="gold", role="assistant"),
        question("q 1", "Is the database Postgres?", ["new db"], stale=["old db"], category="update"),
        question("q2", "Which refunds need approval?", ["refunds"], category="policy"),
        question("q3", "Who keeps the bees?", []),
    ]
