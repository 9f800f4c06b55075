"""Creating and upgrading a store inside one PostgreSQL schema."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mnemeter.model.errors import StoreError
from mnemeter.store import schema
from mnemeter.store.database import Session
from mnemeter.store.passages import PARTS
from mnemeter.store.postgres_url import PostgresUrl

LOCK_SPACE = 0x6D6E656D  # "mnem": the first key of each advisory lock
# "C" orders text by its bytes, as SQLite does.
_TYPES = {"BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}


def for_postgres(statement: str) -> str:
    return re.sub(r"\b(BLOB|TEXT)\b", lambda match: _TYPES[match[0]], statement)


def stored_version(session: Session, url: PostgresUrl) -> int:
    """0 for a missing or empty schema. One that holds anything else, or a newer store, is refused."""
    tables = session.rows(
        "SELECT relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ?",
        [url.schema],
    )
    if not tables:
        return 0
    if ("mnemeter_format",) not in tables:
        raise StoreError(
            f"{url} holds tables that are not a mnemeter store, and was not changed; "
            "choose another schema with ?schema=NAME."
        )
    version = int(session.rows(f'SELECT version FROM "{url.schema}".mnemeter_format')[0][0])
    schema.refuse_newer(version, str(url))
    return version


def upgrade(session: Session, url: PostgresUrl) -> None:
    """In the caller's transaction. Of processes that start together, the first does the work."""
    # One lock for the whole database, because its schemas share the extension.
    session.run(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, 0)")
    version = stored_version(session, url)
    if version == 0:
        _create(session, url)
    session.run("UPDATE mnemeter_format SET version = ?", [schema.migrate(session, version, for_postgres)])
    if version == 0:
        # Vectors and token signs do not compress, and trying to slows every write and read.
        session.run("ALTER TABLE segments ALTER COLUMN data SET STORAGE EXTERNAL")
        session.run("ALTER TABLE passages SET (toast_tuple_target = 8160)")
        add_vector_view(session)


def _create(session: Session, url: PostgresUrl) -> None:
    if session.rows("SELECT current_setting('server_encoding')")[0][0] != "UTF8":
        raise StoreError(f"{url} is not a UTF-8 database; make one with `createdb -E UTF8 -T template0`.")
    # Outside our schema, so that dropping a store cannot take the extension from others.
    session.run("SET LOCAL search_path TO DEFAULT")
    with _if_possible(session):
        session.run("CREATE EXTENSION IF NOT EXISTS vector")
    # IF NOT EXISTS would ask for the right to create even when an administrator has made the schema.
    if not session.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", [url.schema]):
        session.run(f'CREATE SCHEMA "{url.schema}"')
    session.run(f'SET LOCAL search_path TO "{url.schema}", pg_temp')
    session.run("CREATE TABLE mnemeter_format AS SELECT 0 AS version")


@contextmanager
def _if_possible(session: Session) -> Iterator[None]:
    """For pgvector, which the server may lack or the role may not install. Recall does not use it."""
    session.run("SAVEPOINT optional")
    try:
        yield
    except Exception:
        session.run("ROLLBACK TO optional")


def add_vector_view(session: Session) -> None:
    """For users' own SQL, where the database has pgvector."""
    for (home,) in session.rows(
        "SELECT extnamespace::regnamespace::text FROM pg_extension "
        "WHERE extname = 'vector' AND to_regclass('passage_vectors') IS NULL"
    ):
        with _if_possible(session):
            _create_vector_view(session, home)


def _create_vector_view(session: Session, home: str) -> None:
    session.run(
        f"""CREATE VIEW passage_vectors AS
        SELECT b.tenant, b.user_name, b.agent, r.project, r.id, r.type, r.status, r.sensitivity, r.text,
            p.passage % {PARTS} AS part,
            ARRAY(SELECT (get_byte(p.vector, i) + 128) % 256 - 128
                FROM generate_series(0, length(p.vector) - 1) i ORDER BY i)::{home}.vector AS embedding
        FROM passages p JOIN settings USING (generation) JOIN buckets b USING (bucket)
        JOIN records r ON r.bucket = p.bucket AND r.seq = p.passage / {PARTS}"""
    )
