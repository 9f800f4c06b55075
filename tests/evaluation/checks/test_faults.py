"""Each suite notices an engine that is broken on purpose."""

from dataclasses import replace

import pytest

from mnemeter.evaluation.checks import SUITES, run_suites
from mnemeter.learn.consolidation.consolidating import new_row
from mnemeter.model.filters import Filters
from mnemeter.recall.search import recall

parse_filters = Filters.parse


def worst_first(*arguments, k, **options):
    return recall(*arguments, k=100, **options)[::-1][:k]


# The internal to replace, its faulty stand-in, and an observation that must then fail.
FAULTS = {
    "typed": (
        "model.filters.Filters.parse",
        lambda **given: replace(parse_filters(**given), types=None),
        "the episodic filter",
    ),
    "revision": ("write.revision._retire", lambda *_: None, "recall gives only the new fact"),
    "decay": ("store.rows.Row.salience_at", lambda row, _: row.salience, "one half-life leaves a half"),
    "trust": ("store.records.visible_to", lambda _: ("1 = 1", []), "a higher level is not found by id"),
    "competence": ("recall.selection._merit", lambda *_: 0.5, "failures cost the lead"),
    "plan": ("model.track_record._failed", lambda _: 0, "runs, failure rate and latency are kept"),
    "consolidation": (
        "learn.consolidation.consolidating.new_row",
        lambda step: replace(new_row(step), sensitivity=1),
        "low and high sources give a high skill in their project",
    ),
    "metrics": ("learn.measuring._REVISIONS", (), "revision_rate"),
    "invariants": (
        "write.revision.require_revisable",
        lambda _: None,
        "of two racing supersessions one loses",
    ),
    "recall": ("api.verbs.reading.recall", worst_first, "Who approves refunds?"),
    "context": ("server.http.gateway._history", lambda *_: [], "deletion: the same thread"),
    "grpc": ("server.grpc.reach.Trust.allows", lambda *_: True, "and is denied by id"),
}


@pytest.mark.parametrize("suite", SUITES)
def test_a_broken_engine_fails_the_suite(suite, monkeypatch):
    target, fault, noticed_by = FAULTS[suite]
    monkeypatch.setattr(f"mnemeter.{target}", fault)
    (result,) = run_suites([suite])
    assert not result.passed
    assert noticed_by in [one.name for one in result.observations if not one.passed]
