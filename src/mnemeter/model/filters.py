"""The one filter grammar of `recall` and `list`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.record import TYPES
from mnemeter.model.times import optional_micros

_OPERATORS = ("eq", "in", "gte", "lte")
_MOST_CONDITIONS = 100


@dataclass(frozen=True, slots=True)
class Condition:
    name: str
    operator: str
    """`in`, `gte` or `lte`; equality is `in` with one value."""
    operand: Any


@dataclass(frozen=True, slots=True)
class Filters:
    types: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    where: tuple[Condition, ...] = ()
    since: int | None = None
    until: int | None = None
    as_of: int | None = None
    thread: str | None = None

    @classmethod
    def parse(
        cls,
        *,
        types: object = None,
        tags: object = None,
        where: object = None,
        since: object = None,
        until: object = None,
        as_of: object = None,
        thread: object = None,
    ) -> Filters:
        names = () if types is None else checks.items(types, "types", limits.TAGS)
        filters = cls(
            types=tuple(checks.choice(name, "type", TYPES) for name in names) or None,
            tags=tuple(checks.tags(tags)),
            where=() if where is None else _conditions(where),
            since=optional_micros(since, "since"),
            until=optional_micros(until, "until"),
            as_of=optional_micros(as_of, "as_of"),
            thread=checks.optional_label(thread, "thread"),
        )
        if filters.since is not None and filters.until is not None and filters.since > filters.until:
            raise InvalidInput("since is later than until; swap them.")
        return filters


def _conditions(where: object) -> tuple[Condition, ...]:
    conditions = []
    for name, test in checks.items(checks.json_object(where, "where").items(), "where", _MOST_CONDITIONS):
        if test == {}:
            raise InvalidInput(f"where[{name!r}] tests nothing; give a value or one of in, gte, lte.")
        for operator, operand in (test if isinstance(test, dict) else {"eq": test}).items():
            conditions.append(_condition(name, operator, operand))
    return tuple(conditions)


def _condition(name: str, operator: str, operand: Any) -> Condition:
    checks.choice(operator, f"The operator in where[{name!r}]", _OPERATORS)
    if operator == "eq":
        return Condition(name, "in", [operand])
    if operator == "in":
        if not isinstance(operand, list):
            raise InvalidInput(f"where[{name!r}]['in'] must be a list of values.")
        return Condition(name, "in", checks.items(operand, f"where[{name!r}]['in']", limits.K))
    if isinstance(operand, bool) or not isinstance(operand, int | float | str):
        raise InvalidInput(f"where[{name!r}][{operator!r}] must be a number or a string.")
    return Condition(name, operator, operand)
