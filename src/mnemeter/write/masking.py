"""Keeping credentials out of what is written. Mask before encoding, digests and comparisons."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from mnemeter.engine import Engine
from mnemeter.model.messages import Message
from mnemeter.store.rows import Row
from mnemeter.text.secrets import mask_json

_log = logging.getLogger("mnemeter.lifecycle.masking")  # the name that users filter by
_Value = TypeVar("_Value")
_Said = TypeVar("_Said", Row, Message)
_CONTENT = ("text", "tags", "metadata", "payload", "provenance")


def masked(engine: Engine, value: _Value, *, warn: bool = True) -> _Value:
    """A checked text or JSON value without its credentials. A warning names their kinds."""
    if not engine.mask_credentials:
        return value
    kinds: set[str] = set()
    safe: _Value = mask_json(value, kinds)
    if kinds and warn:
        _log.warning("Masked credentials before storing: %s.", ", ".join(sorted(kinds)))
    return safe


def masked_all(engine: Engine, items: Sequence[_Said], *, warn: bool = True) -> list[_Said]:
    """Rows or messages without their credentials, with one warning for them all."""
    names = [name for name in _CONTENT if items and hasattr(items[0], name)]
    contents = masked(engine, [[getattr(item, name) for name in names] for item in items], warn=warn)
    safe = [
        replace(item, **dict(zip(names, content, strict=True)))
        for item, content in zip(items, contents, strict=True)
    ]
    for item in safe:
        item.tags[:] = dict.fromkeys(item.tags)  # two tags may now read alike
    return safe
