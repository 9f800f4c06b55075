"""The tables, as one list of migrations for every backend.

A store's format version is the number of migrations applied to it. A released migration never
changes: add another. Times are microseconds since 1970 UTC.
"""

import secrets
from collections.abc import Callable

from mnemeter.model.errors import StoreError
from mnemeter.store.database import Session

_FIRST = (
    """CREATE TABLE settings (
        salt BLOB NOT NULL, embedder TEXT, dimensions INTEGER, generation INTEGER NOT NULL,
        next_embedder TEXT, scrubs_pending BIGINT NOT NULL DEFAULT 0)""",
    # Bucket ids are random, so a cache cannot mistake a bucket for an erased one of the same name.
    """CREATE TABLE buckets (
        bucket BIGINT PRIMARY KEY, tenant TEXT NOT NULL, user_name TEXT NOT NULL, agent TEXT NOT NULL,
        changes BIGINT NOT NULL, size BIGINT NOT NULL, UNIQUE (tenant, user_name, agent))""",
    """CREATE TABLE records (
        bucket BIGINT NOT NULL, seq BIGINT NOT NULL, id TEXT NOT NULL, project TEXT NOT NULL,
        type TEXT NOT NULL, status TEXT NOT NULL, sensitivity INTEGER NOT NULL,
        confidence DOUBLE PRECISION NOT NULL, pinned INTEGER NOT NULL,
        at BIGINT NOT NULL, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
        retired_at BIGINT, expires BIGINT, valid_from BIGINT, valid_until BIGINT,
        salience DOUBLE PRECISION NOT NULL, anchored_at BIGINT NOT NULL, half_life BIGINT,
        salience_floor DOUBLE PRECISION NOT NULL, feedback DOUBLE PRECISION NOT NULL,
        gain DOUBLE PRECISION NOT NULL, prunable INTEGER NOT NULL, reinforced_at BIGINT,
        previous BIGINT, session BIGINT, changed BIGINT, digest BIGINT,
        key TEXT, thread TEXT, role TEXT, speaker TEXT, message_id TEXT,
        tags TEXT, metadata TEXT, payload TEXT, provenance TEXT, text TEXT NOT NULL,
        PRIMARY KEY (bucket, seq))""",
    "CREATE UNIQUE INDEX records_by_id ON records (bucket, id)",
    "CREATE INDEX records_by_digest ON records (bucket, digest) WHERE digest IS NOT NULL",
    "CREATE INDEX records_by_key ON records (bucket, key) WHERE key IS NOT NULL",
    "CREATE INDEX records_by_thread ON records (bucket, thread, seq) WHERE thread IS NOT NULL",
    "CREATE INDEX records_by_change ON records (bucket, changed) WHERE changed IS NOT NULL",
    # Tags and top-level metadata, for filters.
    """CREATE TABLE fields (
        bucket BIGINT NOT NULL, seq BIGINT NOT NULL, name TEXT NOT NULL, word TEXT NOT NULL,
        number DOUBLE PRECISION, PRIMARY KEY (bucket, seq, name, word))""",
    "CREATE INDEX fields_by_value ON fields (bucket, name, word, number, seq)",
    # Salted digests only. They outlive an erased message, so that a replay does not restore it.
    """CREATE TABLE messages (
        bucket BIGINT NOT NULL, thread BIGINT NOT NULL, project BIGINT NOT NULL, seq BIGINT NOT NULL,
        content BIGINT NOT NULL, identity BIGINT, at BIGINT, parent BIGINT,
        PRIMARY KEY (bucket, thread, project, seq))""",
    "CREATE INDEX messages_by_identity ON messages (bucket, identity) WHERE identity IS NOT NULL",
    """CREATE TABLE edges (
        bucket BIGINT NOT NULL, source BIGINT NOT NULL, predicate TEXT NOT NULL, target BIGINT NOT NULL,
        weight DOUBLE PRECISION NOT NULL, created_at BIGINT NOT NULL,
        PRIMARY KEY (bucket, source, predicate, target))""",
    "CREATE INDEX edges_by_target ON edges (bucket, target)",
    """CREATE TABLE audit (
        bucket BIGINT NOT NULL, seq BIGINT NOT NULL, entry INTEGER NOT NULL, action TEXT NOT NULL,
        at BIGINT NOT NULL, actor TEXT, reason TEXT, PRIMARY KEY (bucket, seq, entry))""",
    # Small named values of a bucket or one project in it: usage counts, policies, progress marks.
    """CREATE TABLE properties (
        bucket BIGINT NOT NULL, project TEXT NOT NULL, name TEXT NOT NULL, number BIGINT NOT NULL,
        document TEXT, PRIMARY KEY (bucket, name, project))""",
    # Tells other processes' caches what to drop.
    """CREATE TABLE erasures (
        bucket BIGINT NOT NULL, changed BIGINT NOT NULL, seq BIGINT NOT NULL,
        PRIMARY KEY (bucket, changed, seq))""",
    # The last two tables derive from records. A reindex fills the next generation beside the current.
    """CREATE TABLE passages (
        bucket BIGINT NOT NULL, generation INTEGER NOT NULL, passage BIGINT NOT NULL,
        facts BLOB NOT NULL, terms BLOB NOT NULL, vector BLOB NOT NULL, tokens BLOB NOT NULL,
        PRIMARY KEY (bucket, generation, passage))""",
    """CREATE TABLE segments (
        bucket BIGINT NOT NULL, generation INTEGER NOT NULL, segment BIGINT NOT NULL, data BLOB NOT NULL,
        PRIMARY KEY (bucket, generation, segment))""",
)

# What servers share. None of it belongs to a bucket, and exports leave it out.
_SERVICE = (
    # A revoked key keeps its row, so that revoking the last one does not open the server.
    """CREATE TABLE api_keys (
        id TEXT PRIMARY KEY, digest BLOB NOT NULL, name TEXT, rights TEXT NOT NULL,
        created_at BIGINT NOT NULL, revoked_at BIGINT)""",
    """CREATE TABLE requests (
        caller TEXT NOT NULL, request BIGINT NOT NULL, fingerprint BIGINT NOT NULL,
        created_at BIGINT NOT NULL, reply TEXT, PRIMARY KEY (caller, request))""",
    "CREATE INDEX requests_by_age ON requests (caller, created_at)",
    "CREATE TABLE leases (name TEXT PRIMARY KEY, expires BIGINT NOT NULL)",
)

# Turns that wait for extraction, or have had it; and each project's documents.
_JOBS = (
    """CREATE TABLE jobs (
        bucket BIGINT NOT NULL, seq BIGINT NOT NULL, state TEXT NOT NULL, attempts INTEGER NOT NULL,
        lease BIGINT NOT NULL, confined INTEGER NOT NULL, error TEXT, PRIMARY KEY (bucket, seq))""",
    "CREATE INDEX jobs_by_state ON jobs (state, bucket, seq)",
    "CREATE INDEX records_on_shelf ON records (bucket, project) WHERE type = 'document'",
)

# Format 3 copied instructions, documents' names, predicates and errors into kept replies. Each such reply
# becomes a pointer to nothing, so a retry is refused rather than carried out twice.
_COPIED_TEXT = """reply LIKE '"_%"' OR reply LIKE '%"name":%' OR reply LIKE '%"predicate":%'
    OR reply LIKE '%"errors": ["%'"""
_FOURTH = (
    "UPDATE settings SET scrubs_pending = scrubs_pending + 1 "
    f"WHERE EXISTS (SELECT 1 FROM requests WHERE {_COPIED_TEXT})",
    f"""UPDATE requests SET reply = '{{"$record": [null, ""]}}' WHERE {_COPIED_TEXT}""",
    # Format 3 knew an automatic reinforcement by its reason. Each gets a mark at the end of its trail.
    """INSERT INTO audit (bucket, seq, entry, action, at)
        SELECT bucket, seq, row_number() OVER (PARTITION BY bucket, seq ORDER BY entry)
            + (SELECT max(entry) FROM audit b WHERE b.bucket = a.bucket AND b.seq = a.seq),
            'mark:automatic', at
        FROM audit a WHERE action = 'reinforce' AND reason LIKE 'consolidation: %'""",
    "ALTER TABLE passages ADD COLUMN statements BLOB",
    "CREATE INDEX messages_by_content ON messages (bucket, content)",
    "CREATE INDEX audit_verdicts ON audit (bucket, seq, entry) WHERE action IN ('outdated', 'current')",
    # The recall log, and labels.
    """CREATE TABLE queries (
        bucket BIGINT NOT NULL, purpose TEXT NOT NULL, at BIGINT NOT NULL, entry BIGINT NOT NULL,
        project TEXT NOT NULL, all_projects INTEGER NOT NULL, sensitivity INTEGER NOT NULL, thread TEXT,
        query TEXT NOT NULL, micros BIGINT NOT NULL, ids TEXT, scores TEXT,
        PRIMARY KEY (bucket, purpose, at, entry))""",
    """CREATE TABLE tenants (
        tenant TEXT PRIMARY KEY, log_days DOUBLE PRECISION NOT NULL, erasures BIGINT NOT NULL,
        tuning TEXT)""",
)

MIGRATIONS: list[tuple[str, ...]] = [_FIRST, _SERVICE, _JOBS, _FOURTH]

BUCKET_TABLES = (
    "records",
    "fields",
    "messages",
    "edges",
    "audit",
    "properties",
    "erasures",
    "passages",
    "segments",
    "jobs",
    "queries",
)


def refuse_newer(version: int, where: str) -> None:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{where} has format version {version}, from a newer mnemeter; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade mnemeter. The store was not changed."
        )


def migrate(session: Session, version: int, translate: Callable[[str], str] = str) -> int:
    """Bring a store at `version` up to date inside the caller's transaction; return the new version."""
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            session.run(translate(statement))
    if version == 0:
        session.run("INSERT INTO settings (salt, generation) VALUES (?, 0)", [secrets.token_bytes(16)])
    return len(MIGRATIONS)
