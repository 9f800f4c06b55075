"""Results rebuilt from JSON by their annotations: the reverse of `model.record.plain`."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

Reader = Callable[[Any], Any]


def _unchanged(value: Any) -> Any:
    return value


def _reader(hint: Any) -> Reader:
    """Raises TypeError, ValueError or AttributeError on JSON of another shape."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is datetime:
        return datetime.fromisoformat
    if hint is int:
        return int
    if isinstance(hint, type) and is_dataclass(hint):
        return _dataclass_reader(hint)
    if origin is UnionType and len(parts) == 2 and parts[1] is NoneType:
        if (present := reader(parts[0])) is _unchanged:
            return _unchanged
        return lambda value: None if value is None else present(value)
    if origin is list or (origin is tuple and parts[-1] is Ellipsis):
        item = reader(parts[0])
        return lambda values: origin(map(item, values))
    if origin is tuple:
        return lambda values: tuple(reader(part)(value) for part, value in zip(parts, values, strict=True))
    if origin is dict and (entry := reader(parts[1])) is not _unchanged:
        return lambda values: {key: entry(value) for key, value in values.items()}
    return _unchanged


def _dataclass_reader(cls: Any) -> Reader:
    hints = get_type_hints(cls)
    readers = {part.name: reader(hints[part.name]) for part in fields(cls)}
    converted = [(name, read) for name, read in readers.items() if read is not _unchanged]

    def read_dataclass(data: dict[str, Any]) -> Any:
        # A newer server may send fields that this version does not know.
        known = data if data.keys() <= readers.keys() else {n: data[n] for n in data.keys() & readers.keys()}
        return cls(**known | {name: read(known[name]) for name, read in converted if name in known})

    return read_dataclass


reader: Callable[[Any], Reader] = cache(_reader)
