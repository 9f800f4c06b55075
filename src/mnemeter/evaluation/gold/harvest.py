"""What a store already has towards a gold list: its feedback, its logged queries, and its memories."""

from __future__ import annotations

import random
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from mnemeter import Record
from mnemeter.evaluation.gold.gold_list import BUCKET_FIELDS, Entry, Fields
from mnemeter.evaluation.gold.live import LiveStore
from mnemeter.model.errors import InvalidInput
from mnemeter.model.queries import Label, LoggedRecall

_LATEST_LOGGED = 10_000
_SHORTEST_MEMORY = 12  # characters; nobody asks about "thanks!"
_WIDEN = (
    "If that is the wrong scope, check --tenant and --user, or add --all-users. "
    "What was asked with a higher sensitivity limit than yours is hidden."
)


def from_feedback(store: LiveStore, scope: Mapping[str, str], all_users: bool) -> tuple[list[Entry], int]:
    """A query's feedback counts as one, and the later word on a memory wins.

    Also returns how many queries were left out because their feedback says only what did not help.
    """
    merged: dict[object, tuple[Label, dict[str, bool]]] = {}
    for label in reversed(list(store.labels(scope, all_users))):
        key = label.scope, label.query.strip()
        verdicts = dict.fromkeys(label.helpful, True) | dict.fromkeys(label.unhelpful, False)
        merged[key] = label, verdicts and (merged[key][1] if key in merged else {}) | verdicts
    if not merged:
        raise InvalidInput(f"There is no feedback yet; `mnemeter feedback` gives some. {_WIDEN}")
    entries = [
        _entry(label, scope, should_return=helpful, made_from="feedback", labelled_by="the store's callers")
        for label, verdicts in merged.values()
        if (helpful := [id for id, good in verdicts.items() if good]) or not verdicts
    ]
    return entries[::-1], len(merged) - len(entries)


def from_log(store: LiveStore, scope: Mapping[str, str], all_users: bool, seed: int) -> Iterable[Entry]:
    """The different queries in random order, as the latest are often about one thing."""
    logged = islice(store.recall_log(scope, all_users), _LATEST_LOGGED)
    distinct = {(one.scope, one.query.strip()): one for one in reversed(list(logged)) if one.query.strip()}
    if not distinct:
        raise InvalidInput(f"No query is logged. The log is off until `mnemeter set-recall-log`. {_WIDEN}")
    drawn = random.Random(seed).sample(list(distinct.values()), len(distinct))
    entries = (_entry(one, scope, made_from="log") for one in drawn)
    return (entry for entry in entries if store.records(entry.fields.bucket))


def from_memories(store: LiveStore, scope: Mapping[str, str], seed: int) -> list[tuple[Record, Entry]]:
    """In random order, each with an entry whose query is still to be written."""
    blank = Fields.model_validate({**scope, "query": "?", "made_from": "memories"})
    records = [
        record
        for record in store.records(blank.bucket).values()
        if blank.sees(record) and len(record.text.strip()) >= _SHORTEST_MEMORY
    ]
    if not records:
        raise InvalidInput("This scope has no memories to ask about. Check --tenant, --user and --agent.")
    return [
        (record, Entry(f"The memory {record.id}", record.id, blank))
        for record in random.Random(seed).sample(records, len(records))
    ]


def _entry(asked: Label | LoggedRecall, scope: Mapping[str, str], **more: Any) -> Entry:
    own = {name: part for name in (*BUCKET_FIELDS, "project") if (part := getattr(asked.scope, name))}
    fields = Fields.model_validate({**scope, **own, "query": asked.query, "asked_at": asked.at, **more})
    return Entry(f"The query {asked.query!r:.80}", "asked", fields)
