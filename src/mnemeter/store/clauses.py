"""Conditions on columns, so that other packages can narrow a query without writing SQL.

Column names come from the code, never from a user.
"""

from mnemeter.store.database import Clause


def equal(**columns: object) -> Clause:
    return " AND ".join(f"{name} = ?" for name in columns), list(columns.values())


def above(column: str, value: int) -> Clause:
    return f"{column} > ?", [value]


def at_least(column: str, value: int) -> Clause:
    return f"{column} >= ?", [value]


def at_most(column: str, value: int) -> Clause:
    return f"{column} <= ?", [value]


def below(column: str, value: int) -> Clause:
    return f"{column} < ?", [value]


def present(column: str) -> Clause:
    return f"{column} IS NOT NULL", []


def negated(clause: Clause) -> Clause:
    return f"NOT ({clause[0]})", clause[1]


def of_type(name: str) -> Clause:
    """A literal, so that a partial index applies."""
    return f"type = '{name}'", []
