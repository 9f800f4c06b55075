import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from formats.make_fixture import START, TRANSCRIPT, content, fill

from mnemeter import Memory
from mnemeter.model.errors import InvalidInput, NotFound
from mnemeter.store.schema import BUCKET_TABLES
from mnemeter.transfer.archive import Imported, export_archive, import_archive, is_archive
from mnemeter.transfer.archive.layout import DERIVED, TABLES
from mnemeter.transfer.doctor import diagnose


@pytest.fixture
def source(tmp_path):
    fill(tmp_path / "source.db")
    return tmp_path / "source.db"


@pytest.fixture
def archive(source, tmp_path):
    export_archive(tmp_path / "all.jsonl", source)
    return tmp_path / "all.jsonl"


def exported(location, folder, **scope):
    export_archive(folder / "again.jsonl", location, **scope)
    return (folder / "again.jsonl").read_bytes()


def test_every_table_and_column_is_archived_or_derived(source):
    assert sorted([*TABLES, *DERIVED]) == sorted(BUCKET_TABLES)
    with closing(sqlite3.connect(source)) as connection:
        for name, table in TABLES.items():
            assert {row[1] for row in connection.execute(f"PRAGMA table_info({name})")} == {
                "bucket",
                *table.columns,
            }


def test_a_round_trip_is_identical_and_a_second_run_changes_nothing(source, archive, location, tmp_path):
    assert is_archive(archive)
    assert not is_archive(source)
    assert archive.stat().st_mode & 0o777 == 0o600
    first = import_archive(archive, location)
    assert import_archive(archive, location) == Imported(0, first.stored)
    assert exported(location, tmp_path) == archive.read_bytes()
    import_archive(tmp_path / "again.jsonl", tmp_path / "back.db")
    assert exported(tmp_path / "back.db", tmp_path) == archive.read_bytes()
    with Memory(location) as store:
        store.scope(user="ada").add_messages(TRANSCRIPT, thread="chat")
    assert content(location) == content(source)
    assert diagnose(location).healthy


def test_an_archive_joins_a_bucket_in_use(source, location, tmp_path, caplog):
    def repeat(ada):
        ada.add_messages(TRANSCRIPT, thread="whole")
        ada.remember("Ada rows")
        ada.consolidate()

    with Memory(source) as store:
        repeat(store.scope(user="ada"))
    export_archive(archive := tmp_path / "all.jsonl", source)
    with Memory(location, embedder="hashing", clock=lambda: START + timedelta(hours=1)) as store:
        ada = store.scope(user="ada")
        water = ada.remember("Ada drinks water", key="drink")
        first = import_archive(archive, location)
        assert "1 erased message" in caplog.text
        before, merged = exported(location, tmp_path), content(location)
        assert import_archive(archive, location) == Imported(0, first.stored)
        assert exported(location, tmp_path) == before
        assert [id for id, record in merged.items() if record["key"] == "drink"] == [water.id]
        repeat(ada)
        assert content(location).keys() == merged.keys()
        assert "ten" in ada.recall("standup")[0].text
    assert diagnose(location).healthy


def test_a_later_export_brings_records_up_to_date(source, archive, location, tmp_path):
    import_archive(archive, location)
    with Memory(source) as store:
        store.scope(user="ada").remember("Ada drinks juice", key="drink")
    export_archive(archive, source)
    assert import_archive(archive, location).stored == 2
    assert content(location) == content(source)


def test_one_user_or_tenant(source, tmp_path):
    ada, acme = exported(source, tmp_path, user="ada"), exported(source, tmp_path, tenant="acme")
    assert [word in ada for word in (b"Porto", b"bees", b"Invoices", b"door code")] == [
        True,
        False,
        False,
        False,
    ]
    assert [word in acme for word in (b"Porto", b"Invoices")] == [False, True]
    with pytest.raises(NotFound):
        exported(source, tmp_path, user="nobody")
    with pytest.raises(InvalidInput, match="not an earlier export"):
        export_archive(source, source)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.rindex('{"kind"')], "cut short after line"),
        (lambda text: text[:-9], r"line \d+: it is cut short"),
        (lambda text: text.replace('"episodic"', '"dream"', 1), "line 3: type must be"),
        (lambda text: text.replace('"pinned": 0', '"pinned": "no"', 1), "line 3: pinned must be"),
        (lambda text: text.replace('"version": 1', '"version": 99', 1), "line 1: .*upgrade"),
    ],
)
def test_a_damaged_archive_stores_nothing(archive, tmp_path, damage, message):
    archive.write_text(damage(archive.read_text("utf-8")), "utf-8")
    with pytest.raises(InvalidInput, match=rf"all\.jsonl.*{message}.*Nothing was stored"):
        import_archive(archive, tmp_path / "new.db")
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_archive_saved_by_an_editor(archive, tmp_path, encoding):
    saved = tmp_path / "saved.jsonl"
    saved.write_text(archive.read_text("utf-8").replace("\n", "\r\n\r\n"), encoding)
    assert is_archive(saved)
    import_archive(saved, tmp_path / "new.db")
    assert exported(tmp_path / "new.db", tmp_path) == archive.read_bytes()
