"""Labels: a caller's word on which memories answered a query."""

from __future__ import annotations

from typing import Any

from mnemeter.engine import Engine
from mnemeter.engine.lookup import readable
from mnemeter.model import checks, limits
from mnemeter.model.errors import InvalidInput
from mnemeter.model.queries import Label, LabelPage
from mnemeter.model.scope import View
from mnemeter.model.times import from_micros
from mnemeter.store import queries
from mnemeter.store.buckets import lock_bucket
from mnemeter.tuning.watching import page, scope_of
from mnemeter.write.masking import masked

_MOST_IDS = 1000


def feedback(engine: Engine, view: View, query: object, helpful: object, unhelpful: object) -> None:
    text = masked(engine, checks.text(query, "query", limits.QUERY_BYTES))
    good, bad = (
        [checks.label(id, f"An id in {name}") for id in checks.items(ids, name, _MOST_IDS)]
        for name, ids in (("helpful", helpful), ("unhelpful", unhelpful))
    )
    if both := sorted({*good} & {*bad}):
        raise InvalidInput(f"{both[0]} is in both helpful and unhelpful; leave it in one.")
    verdicts = dict.fromkeys(good, 1) | dict.fromkeys(bad, 0)
    with engine.database.write() as session:
        bucket = lock_bucket(session, view.bucket)  # first, so that no erasure passes unseen
        for id in verdicts:
            readable(session, view, id)
        label = engine.log.asked("label", view, text, engine.now(), [*verdicts], [*verdicts.values()])
        queries.insert(session, bucket, [label])


def labels(engine: Engine, view: View, **options: Any) -> LabelPage:
    found, cursor = page(engine, view, "label", **options)
    items = [
        Label(
            query=one.query,
            helpful=tuple(id for id, good in zip(one.ids, one.scores, strict=True) if good),
            unhelpful=tuple(id for id, good in zip(one.ids, one.scores, strict=True) if not good),
            at=from_micros(one.at),
            scope=scope_of(name, one),
        )
        for name, one in found
    ]
    return LabelPage(items, cursor)
