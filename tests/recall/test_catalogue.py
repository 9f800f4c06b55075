"""The table of signals agrees with what is computed and what is fitted."""

import json
from datetime import UTC, datetime

import pytest

from mnemeter import Memory, MnemeterError
from mnemeter.recall.ranking import signals
from mnemeter.recall.ranking.catalogue import KINDS, SIGNALS, UNFITTED
from mnemeter.recall.ranking.ranker import WEIGHTS_FILE, Model, shipped

EVERY_CUE = "When and how often did Ana, who you said is my boss, list all tea she now has, in May 2026?"


def ask(embedder):
    with Memory(":memory:", embedder=embedder, clock=lambda: datetime(2026, 6, 1, tzinfo=UTC)) as memory:
        said = {"role": "user", "name": "Ana", "content": "I have green tea."}
        memory.add_messages([said, {"role": "assistant", "content": "Green tea it is."}], thread="t")
        return list(map(memory.recall, (EVERY_CUE, "Did I ask for tea? Please check.", "Make some tea.")))


def test_every_declared_signal_is_computed(monkeypatch):
    computed = set()
    monkeypatch.setattr(signals, "require_known", computed.update)
    ask("default")
    assert computed == set(SIGNALS)


def test_a_computed_signal_with_another_name_is_an_error(monkeypatch):
    original = signals.date_signals
    monkeypatch.setattr(signals, "date_signals", lambda *given: {"day": original(*given)["date"]})
    with pytest.raises(MnemeterError, match=r"Unknown ranking signals: day\. Declare"):
        ask("hashing")


def test_weights_for_an_unknown_signal_are_an_error():
    stored = json.loads(WEIGHTS_FILE.read_text("utf-8").replace('"date_near"', '"date_close"'))
    with pytest.raises(MnemeterError, match=r"date_close.*mnemeter fit"):
        Model.from_dict(stored["models"]["tokens"])


@pytest.mark.parametrize("kind", KINDS)
def test_the_shipped_weights_use_every_signal_that_they_may(kind):
    allowed = {name for name, signal in SIGNALS.items() if signal.needs in KINDS[KINDS.index(kind) :]}
    assert set(shipped()["models"][kind].signals) == allowed - UNFITTED
