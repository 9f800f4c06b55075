"""Format 3 has no marks that say which record an audit entry tells of."""

from mnemeter import Memory


def test_hidden_words_stay_hidden_without_marks(location):
    with Memory(location, embedder="hashing") as memory:
        forked, replaced, disputed = (memory.remember(text).id for text in "abc")
        memory.fork(forked, "open", reason="open")
        hidden = memory.fork(forked, "hidden", sensitivity="high", reason="zebra")
        memory.supersede(replaced, "new", sensitivity="high", reason="zebra")
        memory.contest(disputed, by=hidden.id, reason="zebra")
        with memory._engine.database.write() as session:
            session.run("DELETE FROM audit WHERE action = 'mark:cause'")

        def reasons(view):
            return [one.reason for id in (forked, replaced, disputed) for one in view.audit(id) if one.reason]

        assert reasons(memory) == ["open", "zebra", "zebra", "zebra"]
        assert reasons(memory.scope(max_sensitivity="low")) == ["open"]
        memory.erase(hidden.id)
        assert reasons(memory) == ["open", "zebra"]
