"""How a LangGraph item is kept in a record."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Item, PutOp, SearchItem, get_text_at_path

from mnemeter.model import checks
from mnemeter.model.record import Record

INDEXED = "langgraph:indexed"
_UNINDEXED_TEXT = "LangGraph item"


def _tag(*address: object) -> str:
    """A digest, so that labels of any length and alphabet match exactly."""
    return "langgraph:" + hashlib.sha256(json.dumps(address).encode()).hexdigest()[:32]


def prefix_tag(prefix: tuple[str, ...]) -> str:
    return _tag(prefix)


def item_tag(namespace: tuple[str, ...], key: str) -> str:
    return _tag(namespace, key)


def note(op: PutOp) -> dict[str, Any]:
    """`remember`'s arguments for an item."""
    value = checks.json_object(op.value, "An item's value")
    if op.index is None:
        texts = list(_lines(value))
    else:
        texts = [text for path in op.index or () for text in get_text_at_path(value, path)]
    text = "\n".join(texts).strip()
    address = item_tag(op.namespace, op.key)
    prefixes = [prefix_tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
    return {
        "text": text or _UNINDEXED_TEXT,
        "key": address,
        "tags": [address, *prefixes, *([INDEXED] if text else [])],
        "metadata": {"namespace": list(op.namespace), "key": op.key, "value": value},
        # With a time of its own it is no repeat, even if only unindexed fields changed.
        "at": datetime.now(UTC),
    }


def _lines(value: dict[str, Any]) -> Iterator[str]:
    for name, part in value.items():
        yield f"{name}: {part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)}"


def _fields(record: Record) -> dict[str, Any]:
    return {
        "namespace": tuple(record.metadata["namespace"]),
        "key": record.metadata["key"],
        "value": record.metadata["value"],
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }


def item(record: Record) -> Item:
    return Item(**_fields(record))


def search_item(record: Record, score: float | None = None) -> SearchItem:
    return SearchItem(**_fields(record), score=score)
