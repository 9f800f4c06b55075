"""Format 3 has no marks that say which record an audit entry tells of."""

from mnemeter import Memory
from mnemeter.api.hosting import feedback_count
from mnemeter.store.postgres_schema import for_postgres
from mnemeter.store.schema import migrate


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


def test_reinforcements_count_as_they_did_in_format_3(location):
    with Memory(location, embedder="hashing") as memory:
        mixed, automatic = (memory.remember(text).id for text in "ab")
        for reason in ("consolidation: one", None, "consolidation: two", "helped"):
            memory.reinforce(mixed, reason=reason)
        memory.reinforce(automatic, reason="consolidation: one")
        before = memory.audit(mixed), memory.metrics().total_audit_entries
        with memory._engine.database.write() as session:
            session.run("ALTER TABLE passages DROP COLUMN statements")
            for index in ("messages_by_content", "audit_verdicts"):
                session.run(f"DROP INDEX {index}")
            for table in ("queries", "tenants"):
                session.run(f"DROP TABLE {table}")
            migrate(session, 3, str if "://" not in location else for_postgres)
        assert (memory.audit(mixed), memory.metrics().total_audit_entries) == before
        memory.reinforce(mixed)
        assert [(one.id, one.access_count) for one in memory.metrics().most_accessed] == [(mixed, 3)]
        assert [feedback_count(memory, id) for id in (mixed, automatic)] == [3, 0]
