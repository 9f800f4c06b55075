import json

from mnemeter.evaluation.run.naming import open_source
from mnemeter.evaluation.studies.delivery import measure_delivery


def test_delivery_follows_the_budget():
    with open_source(None) as source:
        none, some = (measure_delivery(source.dataset, budget, "hashing") for budget in (0, 300))
    assert none.evidence_delivered == none.most_tokens == 0
    assert some.evidence_delivered >= some.all_evidence_delivered > 0
    assert some.most_tokens <= 300
    assert json.loads(json.dumps(some.to_dict()))["budget"] == 300
