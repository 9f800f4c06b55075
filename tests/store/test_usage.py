import sqlite3
from contextlib import closing


def test_recall_is_counted_while_another_connection_holds_the_write_lock(memory, path):
    memory.remember("note")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert memory.recall("note")
        assert memory.metrics().total_recalls == 1


def test_a_store_that_refuses_the_counts_still_works_and_gets_them_later(memory, open_memory, path):
    memory.remember("note")
    memory.recall("note")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON properties BEGIN SELECT raise(ABORT, 'no'); END"
        )
        memory.remember("more")
        assert (memory.metrics().total_recalls, open_memory().metrics().total_recalls) == (1, 0)
        other.execute("DROP TRIGGER refuse")
    memory.close()
    assert open_memory().metrics().total_recalls == 1
