"""Does recall change as a store is used?"""

from mnemeter.evaluation.drift.boosting import SELF_BOOSTING, self_boosting
from mnemeter.evaluation.drift.replay import Drift, measure_drift
from mnemeter.evaluation.drift.report import describe_drift

__all__ = ["SELF_BOOSTING", "Drift", "describe_drift", "measure_drift", "self_boosting"]
