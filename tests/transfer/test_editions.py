import pytest

from mnemeter import Memory

pytestmark = pytest.mark.slow


@pytest.fixture
def db(location):
    return location


def test_an_edited_file_replaces_its_notes(run, held, db):
    before, after = "# H\n- Opens at 7\n- Oak looms\n- Lend the vat", "# H\n- Oak looms\n- Opens at 8"
    run("other/h.md", "# H\n- Lend the vat")
    run("docs/h.md", before)
    ids = {note.text: note.id for note in held()}
    assert run("docs/", {"h.md": after})["retired"] == 1
    assert [note.text for note in held()] == ["H: Lend the vat", "H: Oak looms", "H: Opens at 8"]
    assert held()[1].id == ids["H: Oak looms"]
    with Memory(db) as memory:
        assert {each.text for each in memory.history(held()[2].id)} == {"H: Opens at 7", "H: Opens at 8"}
    assert run("other/h.md", "")["retired"] == 1
    run("docs/h.md", before)
    assert [note.text for note in held()] == sorted(ids)


def test_what_a_user_retracted_does_not_come_back(run, held, db):
    run("h.md", "- a\n- b")
    with Memory(db) as memory:
        memory.retract(held()[0].id)
    assert run("h.md", "- a\n- b")["stored"] == 0


def test_a_moved_folder_is_still_one_document(run, held, tmp_path):
    run("old/", {"h.md": "a\n\nb"})
    (tmp_path / "old").rename(tmp_path / "new")
    run("new/", {})
    run("new/", {"h.md": "a"})
    assert [note.text for note in held()] == ["h: a"]
