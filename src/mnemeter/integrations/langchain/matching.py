"""LangGraph's grammar for filters and namespace patterns."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from langgraph.store.base import MatchCondition

from mnemeter.model import checks
from mnemeter.model.errors import InvalidInput

Test = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}


def value_filter(filter: Mapping[str, Any] | None) -> Test:
    """Built before any item is read, so that a bad operator fails on an empty store too."""
    return _fields(checks.json_object(filter, "filter"))


def _fields(wanted: Mapping[str, Any]) -> Test:
    tests = {name: _test(part) for name, part in wanted.items()}
    return lambda value: isinstance(value, dict) and all(test(_at(value, n)) for n, test in tests.items())


def _at(value: Any, name: str) -> Any:
    """The field of this name; if there is none, "a.b" is the field b inside a."""
    if name in value:
        return value[name]
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _test(wanted: Any) -> Test:
    if isinstance(wanted, list):
        parts = [_test(part) for part in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(parts)
            and all(test(part) for test, part in zip(parts, value, strict=True))
        )
    if not isinstance(wanted, dict):
        return partial(operator.eq, wanted)
    if not any(name.startswith("$") for name in wanted):
        return _fields(wanted)
    comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
    return lambda value: all(test(value) for test in comparisons)


def _comparison(name: str, operand: Any) -> Test:
    checks.choice(name, "A filter's operator", [*_EQUALITIES, *_ORDERINGS])
    if name in _EQUALITIES:
        return partial(_EQUALITIES[name], operand)
    bound = _number(operand)
    if math.isnan(bound):
        raise InvalidInput(f"{name} compares numbers; give it one, not {str(operand)[:40]!r}.")
    return lambda value: bool(_ORDERINGS[name](_number(value), bound))


def _number(value: Any) -> float:
    """NaN, which no ordering accepts, for what is not a number."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def namespace_matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    if size > len(namespace):
        return False
    side = checks.choice(condition.match_type, "match_type", ("prefix", "suffix"))
    labels = namespace[:size] if side == "prefix" else namespace[len(namespace) - size :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True))
