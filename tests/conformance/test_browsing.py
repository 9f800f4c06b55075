"""Listing users and threads, and changing tags and metadata in place."""

import pytest

from mnemeter import ALL, Conflict, InvalidInput, NotFound


def say(view, thread, *texts, **options):
    messages = [{"role": "user", "content": text} for text in texts]
    return view.add_messages(messages, thread=thread, **options)


def paged(verb, **options):
    items, cursor = [], None
    while True:
        page = verb(limit=2, cursor=cursor, **options)
        items += page
        if not (cursor := page.cursor):
            return items


def test_users_are_listed_by_name_within_the_view(memory, clock):
    memory.remember("nobody's")
    memory.scope(user="ada").remember("old", key="k")
    memory.scope(user="ada").remember("new", key="k")
    later = clock.advance(days=1)
    memory.scope(user="ada", agent="bot", project="shop").remember("in a project")
    memory.scope(user="Zoë", project="lab").remember("in another")
    memory.scope(user="spy").remember("secret", sensitivity="high")
    memory.scope(tenant="acme", user="eve").remember("elsewhere")

    def listed(**scope):
        return [(user.name, user.agents, user.records) for user in paged(memory.scope(**scope).users)]

    everyone = [(None, (None,), 1), ("Zoë", (None,), 1), ("ada", (None, "bot"), 2), ("spy", (None,), 1)]
    assert listed() == everyone
    assert listed(max_sensitivity="low") == everyone[:3]
    assert listed(user="ada") == [everyone[2]]
    assert listed(agent="bot") == [("ada", ("bot",), 1)]
    assert listed(project="shop") == [everyone[0], *everyone[2:]]
    assert listed(tenant="acme") == [("eve", (None,), 1)]
    assert memory.scope(user="ada").users().items[0].written_at == later
    assert memory.scope(project=ALL).metrics(all_users=True).total_records == 6
    assert memory.scope(agent="bot", project=ALL).metrics(all_users=True).total_records == 1
    memory.erase_user("ada")
    assert listed() == [*everyone[:2], everyone[3]]


def test_threads_are_listed_latest_first_and_read_in_order(memory, clock):
    ada, start = memory.scope(user="ada"), clock.now
    say(ada, "a", "hidden", sensitivity="high")
    say(ada, "b", "one", "two", "three")
    say(ada, "c", "x" * 300)
    say(ada.scope(project="shop"), "d", "in a project")
    end = clock.advance(hours=1)
    say(ada, "a", "shown")

    def listed(view):
        return [(thread.name, thread.records, thread.opening) for thread in paged(view.threads)]

    assert listed(ada) == [("a", 2, "hidden"), ("c", 1, "x" * 200), ("b", 3, "one")]
    assert listed(ada.scope(max_sensitivity="low", project=ALL))[:2] == [
        ("a", 1, "shown"),
        ("d", 1, "in a project"),
    ]
    assert listed(memory) == []
    assert [(one.first_at, one.last_at) for one in ada.threads(limit=1)] == [(start, end)]
    assert [one.text for one in paged(ada.list, thread="b", oldest_first=True)] == ["one", "two", "three"]
    for verb in (ada.users, ada.threads):
        for cursor in ("", "next", "ff", "9" * 5001, 7):
            with pytest.raises(InvalidInput, match="cursor"):
                verb(cursor=cursor)


def test_annotating_changes_tags_and_metadata_with_no_new_version(memory, seen):
    id = memory.remember("a note", tags=["a", "b"], metadata={"team": "ops", "done": 1, "x": 2}).id
    changed = memory.annotate(
        id, add_tags=["c"], remove_tags=["a"], metadata={"done": True, "x": None}, actor="ada"
    )
    assert (changed.id, changed.tags, changed.metadata) == (id, ("b", "c"), {"team": "ops", "done": True})
    assert memory.history(id) == [changed]
    assert seen(memory, tags=["c"], where={"done": True}) == ["a note"]
    assert seen(memory, tags=["a"]) == seen(memory, where={"x": 2}) == []
    memory.annotate(id, add_tags=["c"])
    assert [(one.action, one.actor) for one in memory.audit(id)] == [("create", None), ("annotate", "ada")]
    assert memory.annotate(id, tags=[]).tags == ()
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    assert token not in str(memory.annotate(id, tags=[token], metadata={"note": token}))


def test_what_cannot_be_annotated(memory):
    id = memory.remember("a note", tags=[str(number) for number in range(100)]).id
    for arguments in ({"add_tags": ["x"]}, {"tags": ["x"], "remove_tags": ["x"]}, {"metadata": [1]}):
        with pytest.raises(InvalidInput):
            memory.annotate(id, **arguments)
    with pytest.raises(NotFound):
        memory.scope(user="eve").annotate(id, tags=[])
    shop = memory.scope(project="shop")
    with pytest.raises(InvalidInput, match="document"):
        shop.annotate(shop.add_document("a.md", "text").id, metadata={"name": None})
    memory.retract(id)
    with pytest.raises(Conflict):
        memory.annotate(id, tags=[])


def test_keyword_search_follows_the_tags_in_every_index(open_memory, monkeypatch):
    monkeypatch.setattr("mnemeter.store.segments.SEGMENT_RECORDS", 4)
    writer, reader = open_memory(embedder="none"), open_memory(embedder="none")
    ids = [writer.remember(f"note {number}").id for number in range(6)]

    def found(word):
        """By a cached index and by a new one, which must score alike."""
        cached, fresh = (one.recall(word) for one in (reader, open_memory(embedder="none")))
        assert [(hit.id, hit.score) for hit in cached] == [(hit.id, hit.score) for hit in fresh]
        return {hit.id for hit in cached}

    assert found("walrus") == set()
    for id in (ids[5], ids[1]):  # in the rows, and in a packed segment
        writer.annotate(id, tags=["walrus"])
    assert found("walrus") == {ids[1], ids[5]}
    writer.annotate(ids[1], tags=["pelican", "heron"])
    writer.remember("note 0", tags=["pelican"])  # a repeat adds its tags
    assert (found("walrus"), found("pelican"), found("note")) == ({ids[5]}, set(ids[:2]), set(ids))
