"""Does recall change as a store is used?"""

from mnemeter.evaluation.studies.drift.boosting import SELF_BOOSTING, self_boosting
from mnemeter.evaluation.studies.drift.drift_report import describe_drift
from mnemeter.evaluation.studies.drift.replay import Drift, measure_drift

__all__ = ["SELF_BOOSTING", "Drift", "describe_drift", "measure_drift", "self_boosting"]
