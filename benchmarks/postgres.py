"""Measure the PostgreSQL store against SQLite, in a temporary schema that holds a copy of the same rows."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from statistics import median

import psycopg
from corpus import USER
from running import Figure, Rows, Run, option_parser, positive, run_rows
from timing import K, latencies, recalling, seconds

from mnemeter import Memory
from mnemeter.store.location import open_database
from mnemeter.store.postgres import temporary_schema
from mnemeter.store.postgres_url import parse_url
from mnemeter.store.schema import BUCKET_TABLES

_COLD_STARTS = 5
_SMALL_BUCKET = 30
_FIRST_RECALL = (
    "import sys; from mnemeter import Memory; "
    "sys.exit(not Memory(input()).scope(user=sys.argv[1]).recall(sys.argv[2]))"
)
_schemas = ExitStack()


@cache
def _copy(run: Run, size: int) -> str:
    location = _schemas.enter_context(temporary_schema(os.environ["MNEMETER_DB"]))
    open_database(location).close()
    url = parse_url(location)
    with closing(sqlite3.connect(run.store(size))) as source, psycopg.connect(url.for_libpq) as target:
        target.execute(f"SET search_path = {url.schema}; DELETE FROM settings")
        for table in ("settings", "buckets", *BUCKET_TABLES):
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in source.execute(f"SELECT * FROM {table}"):
                    copy.write_row(row)
            target.execute(f"ANALYZE {table}")  # as autovacuum soon would
    return location


def warm(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    with Memory(_copy(run, size)) as postgres, Memory(run.store(size)) as sqlite:
        stores = {"postgres": postgres, "sqlite": sqlite}
        found = latencies(run.queries, {name: recalling(m.scope(user=USER)) for name, m in stores.items()})
    own, plain = found["postgres"].median_ms, found["sqlite"].median_ms
    detail = f"{own:.2f} ms, SQLite {plain:.2f} ms"
    yield Figure(f"Warm recall, {size:,} turns", own / plain, "x SQLite", detail, at_most=3)


def cold(run: Run) -> Iterator[Figure]:
    size = run.options.turns
    command, url = [sys.executable, "-c", _FIRST_RECALL, USER, run.queries[0]], _copy(run, size)
    times = [seconds(subprocess.run, command, input=url, text=True, check=True) for _ in range(_COLD_STARTS)]
    yield Figure(f"New process to first answer, {size:,} turns", median(times), "s", at_most=3)


def small(run: Run) -> Iterator[Figure]:
    size = run.options.crowd
    with Memory(_copy(run, size)) as memory:
        view = memory.scope(user="small")
        view.add_messages([turn.message() for turn in run.corpus.turns(_SMALL_BUCKET)], thread="small")
        fewest = min(len(view.recall(query, k=K)) for query in run.queries)
    yield Figure(f"Fewest hits, {_SMALL_BUCKET} records among {size:,}", fewest, "hits", at_least=K)


ROWS: Rows = {"warm": warm, "cold": cold, "small": small}


if __name__ == "__main__":
    parser = option_parser(__doc__, ROWS)
    parser.add_argument("--crowd", type=positive, default=300_000, help="records around the small bucket")
    if "MNEMETER_DB" not in os.environ:
        parser.error("Set MNEMETER_DB to a postgresql:// URL.")
    with _schemas:
        sys.exit(run_rows(parser, ROWS))
