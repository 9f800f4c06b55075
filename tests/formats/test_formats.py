import gzip
import json

import pytest
from formats.make_fixture import FOLDER, TRANSCRIPT, content

from mnemeter import Memory
from mnemeter.model.record import MEMORY_TYPES
from mnemeter.store.schema import MIGRATIONS
from mnemeter.transfer.archive import export_archive, import_archive
from mnemeter.transfer.doctor import diagnose


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("origin", ["store", "archive"])
@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_every_format_opens_whole(version, origin, tmp_path):
    kept, archive, path = FOLDER / f"v{version}.db.gz", FOLDER / f"v{version}.jsonl", tmp_path / "copy.db"
    assert kept.exists(), "This format has no fixture; run tests/formats/make_fixture.py."
    if origin == "store":
        path.write_bytes(gzip.decompress(kept.read_bytes()))
    else:
        import_archive(archive, path)
    assert diagnose(path).healthy

    expected, found = json.loads((FOLDER / f"v{version}.json").read_text()), content(path)
    assert {record["type"] for record in expected.values()} == set(MEMORY_TYPES)
    assert found.keys() == expected.keys()
    for id, record in expected.items():
        assert found[id]["salience"] == pytest.approx(record.pop("salience"))
        assert record.items() <= found[id].items()
    export_archive(tmp_path / "now.jsonl", path)
    now = lines(tmp_path / "now.jsonl")
    for line in lines(archive)[1:-1]:
        assert any(line.items() <= other.items() for other in now), line

    with Memory(path) as store:
        ada = store.scope(user="ada")
        assert "Porto in May" in ada.recall("moved to Porto in May")[0].text
        ada.add_messages(TRANSCRIPT, thread="chat")
    assert content(path).keys() == expected.keys()
