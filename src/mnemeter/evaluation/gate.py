"""Pass or fail the systems under test: against minimums, and against an earlier report."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.run.outcome import BUDGETS, OWN_K
from mnemeter.evaluation.scoring.measures import MEASURES
from mnemeter.evaluation.scoring.regression import Baseline
from mnemeter.evaluation.scoring.score_columns import Document, systems_under_test
from mnemeter.evaluation.scoring.shared_questions import rows_of_dataset
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.model.errors import InvalidInput

_PRESET = {"recall": 0.9, "precision": 0.2, "mrr": 0.9, "ndcg": 0.9}
_GATED_MEASURES = [measure.name for measure in MEASURES if measure.name != "tokens"]
_ROUNDING = 1e-9  # a mean of fifths can fall just short of 0.2


@dataclass(frozen=True, slots=True)
class Gate:
    """False when it has nothing to check."""

    minimums: tuple[tuple[str, float], ...] = ()
    baseline: Baseline | None = None

    @classmethod
    def parse(
        cls,
        minimums: Sequence[str] | None = None,
        preset: bool = False,
        baseline: Path | None = None,
        max_drop: float | None = None,
    ) -> Gate:
        """The earlier report is read now, as the run may overwrite it."""
        if max_drop is not None and baseline is None:
            raise InvalidInput("--max-drop needs a report to compare with. Add --baseline old/report.json.")
        floors = dict(_preset() if preset else ()) | dict(map(_minimum, minimums or ()))
        enabled = tuple((metric, floor) for metric, floor in floors.items() if floor >= 0)
        if floors and not enabled and not baseline:
            raise InvalidInput(
                "Every minimum is negative, so the gate would check nothing. Set at least one."
            )
        return cls(enabled, Baseline.read(Path(baseline), max_drop) if baseline else None)

    def __bool__(self) -> bool:
        return bool(self.minimums or self.baseline)

    @property
    def needs_own_k(self) -> bool:
        return any(metric.endswith(f"@{OWN_K}") for metric, _ in self.minimums)

    def check_before(self, dataset: Dataset, systems: Sequence[SystemSpec], ks: Sequence[int]) -> None:
        """Refuse a gate that could not be judged, before a run is spent on it."""
        self._check([spec.name for spec in systems if not spec.baseline], ks)
        if self.baseline:
            self.baseline.overlap(dataset.sha256, rows_of_dataset(dataset))

    def _check(self, tested: Sequence[str], ks: Sequence[int]) -> None:
        if self and not tested:
            raise InvalidInput(
                "A gate judges the system under test, and only baselines were chosen. "
                "Add --system mnemeter or your own."
            )
        for metric, _ in self.minimums:
            measure, _, cutoff = metric.partition("@")
            if measure != "budget_recall" and cutoff not in (OWN_K, *map(str, ks)):
                raise InvalidInput(f"--min {metric} is not measured at -k {list(ks)}. Add {cutoff} to -k.")
        if self.baseline:
            self.baseline.check(tested, ks)

    def judge(self, document: Document) -> Document:
        """`passed`, a line for people about each check, and the checks themselves."""
        tested = {name: system for name, system in document["systems"].items() if not system["baseline"]}
        ks = [int(label) for label in document["configuration"]["cutoffs"] if label != OWN_K]
        self._check(list(tested), ks)
        checks = [
            {"kind": "failure", "system": name, "passed": False, "text": "did not finish"}
            for name, system in tested.items()
            if "failure" in system
        ]
        for name, system in systems_under_test(document).items():
            checks += self._minimum_checks(name, system["metrics"], min(ks))
        if self.baseline:
            checks += self.baseline.compare(document, list(tested), ks)
        lines = [f"{_verdict(one)} {one['system']}: {one['text']}" for one in checks]
        for check in checks:
            del check["text"]
        return {"passed": all(check["passed"] for check in checks), "lines": lines, "checks": checks}

    def _minimum_checks(self, name: str, metrics: Document, smallest_k: int) -> Iterator[Document]:
        for metric, floor in self.minimums:
            cell = metrics.get(metric) or metrics.get(metric.replace(f"@{OWN_K}", f"@{smallest_k}"))
            value = cell["mean"] if cell else None
            passed = value is not None and value >= floor - _ROUNDING
            found = (
                f"{value:.4f} is {'at least' if passed else 'below'}" if cell else "was not measured; needs"
            )
            about = {"kind": "minimum", "system": name, "metric": metric, "value": value, "minimum": floor}
            yield {**about, "passed": passed, "text": f"{metric} {found} {floor:g}"}


def _verdict(check: Document) -> str:
    return "FAIL" if not check["passed"] else "WEAK" if check.get("weak") else "PASS"


def _preset() -> Iterator[tuple[str, float]]:
    for measure, default in _PRESET.items():
        names = (f"{product}_EVAL_MIN_{measure.upper()}" for product in ("MNEMETER", "MEMBRANE"))
        name = next((name for name in names if os.environ.get(name, "").strip()), None)
        yield f"{measure}@{OWN_K}", _floor(os.environ[name], name) if name else default


def _minimum(text: str) -> tuple[str, float]:
    metric, _, value = "".join(text.lower().split()).partition("=")
    measure, _, cutoff = metric.partition("@")
    ranked = measure in _GATED_MEASURES and (cutoff == OWN_K or cutoff.isdecimal())
    if not ranked and metric not in (f"budget_recall@{budget}" for budget in BUDGETS):
        raise InvalidInput(
            f"--min {text!r} names no metric. Write it as recall@10=0.8, with one of "
            f"{', '.join(_GATED_MEASURES)}; or budget_recall at one of {list(BUDGETS)} tokens."
        )
    return metric, _floor(value, f"--min {metric}")


def _floor(text: str, source: str) -> float:
    """A negative minimum turns its check off, as in Membrane."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value > 1:
        raise InvalidInput(f"{source} needs a number from 0 to 1, such as 0.8; not {text!r}.")
    return value
