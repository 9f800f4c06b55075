"""Only `store/` holds SQL, so a change of schema or backend is made in one folder."""

import ast
import re
from pathlib import Path

import pytest

import mnemeter

SOURCE = Path(mnemeter.__file__).parent
SQL = re.compile(
    r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|WHERE|(ORDER|GROUP) BY|PRAGMA|VACUUM|REINDEX|DESC)\b"
    r"|\b(CREATE|DROP|ALTER) (TABLE|INDEX|VIEW)\b|\bIS (NOT )?NULL\b|\b(NOT|IN|EXISTS) \(|\S (AND|OR|LIKE) \S"
    r"|\w (=|<>|<=?|>=?) \?|^\w+ (=|<>|<=?|>=?) ('.*'|\d+)$"
)
RUNNERS = {"rows", "run", "run_many"}


def sql_in(code):
    """The lines that hold SQL in a string, or that run a statement. Docstrings may speak of it."""
    nodes = list(ast.walk(ast.parse(code)))
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return sorted({node.lineno for node in nodes if runs_sql(node) or (node not in prose and is_sql(node))})


def is_sql(node):
    if isinstance(node, ast.JoinedStr):
        return SQL.search("".join(one.value if isinstance(one, ast.Constant) else "x" for one in node.values))
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value)


def runs_sql(node):
    return isinstance(node, ast.Attribute) and (
        node.attr in ("execute", "executemany", "executescript")
        or (node.attr in RUNNERS and ast.unparse(node.value).endswith("session"))
    )


def test_no_other_package_holds_sql():
    files = [path for path in SOURCE.rglob("*.py") if SOURCE / "store" not in path.parents]
    assert len(files) > 100
    assert [f"{path}:{line}" for path in files for line in sql_in(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    "code",
    [
        'sql = "SELECT 1 FROM buckets"',
        'sql = f"UPDATE {table} SET size = size + 1"',
        'clause = ("type = ?", [kind])',
        'clause = (f"{column} >= ?", [start])',
        "clause = (\"type = 'episodic'\", [])",
        "clause = (f\"type = '{DOCUMENT}'\", [])",
        'clause = ("pinned = 0", [])',
        'clause = ("payload IS NOT NULL", [])',
        'clause = (f"NOT ({among})", seqs)',
        'select(order="seq DESC")',
        "self._session.rows(built_elsewhere)",
        "connection.execute(built_elsewhere)",
    ],
)
def test_each_form_of_sql_is_noticed(code):
    assert sql_in(code) == [1]
