"""A gold list as Venkai writes it, `GOLD = [...]` in a Python file. It is parsed, and never run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from textwrap import dedent

from mnemeter.files.objects import Row, folded
from mnemeter.model.errors import InvalidInput

_ASSIGNMENT = re.compile(r"(^|\r)[ \t]*GOLD[ \t]*(:[^=\n]*)?=", re.MULTILINE)
_NOT_RUN = "The file is read as data and never run, so write out each value."


def is_python_list(text: str) -> bool:
    return bool(_ASSIGNMENT.search(text))


def python_rows(text: str, name: object) -> Iterator[Row]:
    for entry in _entries(_parse(text, name), name):
        place = f"{name}, line {entry.lineno}"
        try:
            row = ast.literal_eval(entry)
        except (ValueError, TypeError):
            raise InvalidInput(f"{place} holds a name or a call. {_NOT_RUN}") from None
        if not isinstance(row, dict) or not all(isinstance(field, str) for field in row):
            raise InvalidInput(f'{place} is not an entry. Write {{"query": "…", "should_return": […]}}.')
        lists = {field: sorted(ids, key=str) for field, ids in row.items() if isinstance(ids, set | tuple)}
        yield place, folded(row | lists)


def _parse(text: str, name: object) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # about code that will not run
            return ast.parse(dedent(text))
    except SyntaxError as error:
        raise InvalidInput(f"{name}, line {error.lineno} is not Python ({error.msg}). Correct it.") from None
    except (ValueError, RecursionError, MemoryError):
        raise InvalidInput(f"{name} cannot be read as Python. Save the list as JSON.") from None


def _entries(module: ast.Module, name: object) -> list[ast.expr]:
    changes = [node for node in ast.walk(module) if isinstance(node, ast.stmt) and _changes_gold(node)]
    match sorted(changes, key=lambda node: node.lineno):
        case [ast.Assign(value=ast.List() | ast.Tuple() as listed)]:
            return listed.elts
        case [ast.AnnAssign(value=ast.List() | ast.Tuple() as listed)]:
            return listed.elts
        case [*_, last]:
            raise InvalidInput(f"{name}, line {last.lineno}: GOLD must be one plain list. {_NOT_RUN}")
    raise InvalidInput(f"{name} has no GOLD = [...] outside of strings. Add one.")


def _changes_gold(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            pass
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            targets = [target]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):  # GOLD.append(…)
            targets = [owner]
        case _:
            return False
    return any(getattr(part, "id", None) == "GOLD" for target in targets for part in ast.walk(target))
