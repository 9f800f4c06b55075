"""How a LangGraph item is kept in a record."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import Item, PutOp, SearchItem, get_text_at_path

from mnemeter.model import checks
from mnemeter.model.record import Record

INDEXED = "langgraph:indexed"
_UNINDEXED_TEXT = "LangGraph item"
_LONGEST_TTL = 100 * 365 * 24 * 60


def _tag(*address: object) -> str:
    """A digest, so that labels of any length and alphabet match exactly."""
    return "langgraph:" + hashlib.sha256(json.dumps(address).encode()).hexdigest()[:32]


def prefix_tag(prefix: tuple[str, ...]) -> str:
    return _tag(prefix)


def item_tag(namespace: tuple[str, ...], key: str) -> str:
    return _tag(namespace, key)


def note(op: PutOp, now: datetime) -> dict[str, Any]:
    """`remember`'s arguments for an item."""
    value = checks.json_object(op.value, "An item's value")
    if op.index is None:
        texts = list(_lines(value))
    else:
        texts = [text for path in op.index or () for text in get_text_at_path(value, path)]
    text = "\n".join(texts).strip()
    address = item_tag(op.namespace, op.key)
    prefixes = [prefix_tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
    ttl = None if op.ttl is None else checks.number(op.ttl, "ttl, in minutes,", 0, _LONGEST_TTL)
    metadata = {"namespace": list(op.namespace), "key": op.key, "value": value}
    return {
        "text": text or _UNINDEXED_TEXT,
        "key": address,
        "tags": [address, *prefixes, *([INDEXED] if text else [])],
        "metadata": metadata if ttl is None else metadata | {"ttl": ttl},
        "expires": None if ttl is None else now + timedelta(minutes=ttl),
        # With a time of its own it is no repeat, even if only unindexed fields changed.
        "at": datetime.now(UTC),
    }


def renewed_expiry(record: Record, now: datetime) -> datetime | None:
    """None unless a tenth of its time has passed, because a renewal costs a write."""
    if record.expires is None or "ttl" not in record.metadata:
        return None
    life = timedelta(minutes=record.metadata["ttl"])
    return now + life if record.expires - now <= 0.9 * life else None


def _lines(value: dict[str, Any]) -> Iterator[str]:
    for name, part in value.items():
        yield f"{name}: {part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)}"


def _fields(record: Record) -> dict[str, Any]:
    return {
        "namespace": namespace(record),
        "key": record.metadata["key"],
        "value": record.metadata["value"],
        "created_at": record.at,  # the time of the put, which a renewal keeps
        "updated_at": record.at,
    }


def namespace(record: Record) -> tuple[str, ...]:
    return tuple(record.metadata["namespace"])


def item(record: Record) -> Item:
    return Item(**_fields(record))


def search_item(record: Record, score: float | None = None) -> SearchItem:
    return SearchItem(**_fields(record), score=score)
