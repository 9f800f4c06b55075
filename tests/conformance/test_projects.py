import pytest

from mnemeter import ALL, InvalidInput, NotFound

FILLER = "Nothing of note is in this paragraph. " * 15
MANUAL = f"Rollback needs the blue lever.\n\n{FILLER}\n\n{FILLER}\n\n{FILLER}\n\nAfter rollback, call Ada."


@pytest.fixture
def user(open_memory):
    return open_memory().scope(user="ada")


@pytest.fixture
def alpha(user):
    return user.scope(project="alpha")


def test_instructions_and_documents_stay_in_their_project(user, alpha):
    alpha.set_instructions("Answer in French.")
    document, beta = alpha.add_document("manual.md", MANUAL), user.scope(project="beta")
    beta.set_instructions("Be brief.")
    assert [view.instructions() for view in (alpha, beta, user)] == ["Answer in French.", "Be brief.", ""]
    assert (user.projects(), alpha.projects()) == (["alpha", "beta"], ["alpha"])
    assert alpha.documents() == user.scope(project=ALL).documents() == [document]
    for other in (beta, user, alpha.scope(max_sensitivity="public")):
        assert other.documents() == other.search_documents("rollback") == []
        with pytest.raises(NotFound):
            other.read_document(document.id)
    beta.set_instructions("")
    assert user.projects() == ["alpha"]


def test_a_name_replaces_and_content_is_reused(alpha):
    old = alpha.add_document("a.md", "The lever is red.")
    assert alpha.add_document("copy.md", "The lever is red.") == old
    other, new = alpha.add_document("b.md", "Tea"), alpha.add_document("a.md", "The lever is blue.")
    assert alpha.documents() == [new, other]
    assert old.id not in [hit.id for hit in alpha.search_documents("red lever")]


def test_search_finds_several_passages_and_reading_goes_on_from_them(alpha):
    document = alpha.add_document("manual.md", MANUAL)
    hits = alpha.search_documents("rollback", k=2)
    assert ["rollback" in hit.text.lower() for hit in hits] == [True, True]
    for hit in hits:
        assert alpha.read_document(hit.id, start=hit.record.metadata["start"]).text.startswith(hit.text)
    head = alpha.read_document(document.id, length=100)
    tail = alpha.read_document(document.id, start=head.next)
    assert (head.text + tail.text, tail.next) == (MANUAL, None)


def test_a_document_is_not_a_memory(alpha):
    fact, document = alpha.remember("Rollback is rare"), alpha.add_document("manual.md", MANUAL)
    assert [hit.id for hit in alpha.recall("rollback")] == [one.id for one in alpha.list()] == [fact.id]
    assert [hit.id for hit in alpha.recall("rollback", types=["document"])] == [document.id]
    assert alpha.metrics().total_records == 1
    with pytest.raises(InvalidInput, match="is a document"):
        alpha.supersede(document.id, "Other")


def test_erasing_a_project_empties_it(user, alpha):
    alpha.set_instructions("Answer in French.")
    alpha.add_document("manual.md", MANUAL)
    assert alpha.erase_all() == 1
    assert (alpha.instructions(), alpha.search_documents("rollback"), user.projects()) == ("", [], [])


def test_bad_input_is_refused(user, alpha):
    with pytest.raises(InvalidInput, match="belong to a project"):
        user.add_document("a", "text")
    with pytest.raises(InvalidInput, match="instructions"):
        alpha.set_instructions("x" * 8193)
    with pytest.raises(InvalidInput, match="start"):
        alpha.read_document(alpha.add_document("a", "text").id, start=-1)
