"""Compare a run with an earlier report, on the questions that they share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mnemeter.evaluation.datasets.json_files import read_json
from mnemeter.evaluation.run.outcome import OWN_K
from mnemeter.evaluation.scoring.measures import BUDGET_METRIC
from mnemeter.evaluation.scoring.score_columns import Document, pair, scored_systems, systems_under_test
from mnemeter.evaluation.scoring.shared_questions import Overlap, overlap, rows_of_report
from mnemeter.evaluation.scoring.statistics import ALPHA, PairedTest, detectable_drop, holm, paired_test
from mnemeter.model.errors import InvalidInput

_MEASURES = ("recall", "mrr", "ndcg")
LARGE_DROP = 0.1
"""Fails a run unless --max-drop says otherwise."""


@dataclass(frozen=True, slots=True)
class Baseline:
    path: Path
    report: Document
    max_drop: float | None

    @classmethod
    def read(cls, path: Path, max_drop: float | None) -> Baseline:
        if max_drop is not None and not 0 <= max_drop <= 1:
            raise InvalidInput(f"--max-drop needs a number from 0 to 1, such as 0.02; not {max_drop}.")
        path = path / "report.json" if path.is_dir() else path
        report = read_json(path)
        if not _is_report(report):
            raise InvalidInput(f"{path} is not a report. Give --baseline a report.json from mnemeter eval.")
        return cls(path, report, max_drop)

    def overlap(self, sha256: str, rows: Mapping[str, Document]) -> Overlap:
        found = overlap(rows, rows_of_report(self.report), same_data=self._is_on(sha256))
        if not found.pairs:
            raise InvalidInput(
                f"{self.path} is a report on other data: no question in it has the same words, scope and "
                "labels as one of these. Make a new baseline on this data."
            )
        return found

    def check(self, tested: Sequence[str], ks: Sequence[int]) -> None:
        if not self._shared(ks):
            cutoffs = ",".join(label for label in self.report["configuration"]["cutoffs"] if label != OWN_K)
            raise InvalidInput(f"{self.path} shares no cut-off with this run. Use -k {cutoffs}.")
        for name in tested:
            self._counterpart(name, tested)

    def compare(self, document: Document, tested: Sequence[str], ks: Sequence[int]) -> list[Document]:
        if not systems_under_test(document):
            return []
        sha256 = document["dataset"]["sha256"]
        shared = self.overlap(sha256, rows_of_report(document))
        columns = dict(self._columns(document, tested, ks, shared.pairs))
        tests = [paired_test(*column) for column in columns.values()]
        ps, checks = holm([test.p for test in tests]), []
        for ((name, metric), column), test, p in zip(columns.items(), tests, ps, strict=True):
            detectable = detectable_drop(*column, alpha=ALPHA / len(tests))
            a, b, _ = column
            worse, better = (sum(x < y for x, y in zip(*sides, strict=True)) for sides in ((a, b), (b, a)))
            fault = self._fault(test, p)
            doubt = self._doubt(test, a, b, ALPHA / len(tests)) if worse and not fault else ""
            text = (
                f"{metric} {test.difference:+.4f} against the baseline ({worse:,} worse, {better:,} better, "
                f"p = {p:.3f}){fault or doubt}; these {len(a):,} questions can detect a drop of about "
                f"{detectable:.3f}"
            )
            about = {"kind": "regression", "system": name, "metric": metric, "difference": test.difference}
            found = {"low": test.interval.low, "high": test.interval.high, "p": p}
            verdict = {"passed": not fault, "weak": bool(doubt), "text": text}
            checks.append({**about, **found, "detectable_drop": detectable, **verdict})
        return checks if self._is_on(sha256) else [self._what_changed(document, shared), *checks]

    def _is_on(self, sha256: str) -> bool:
        return bool(self.report["dataset"]["sha256"] == sha256)

    def _what_changed(self, document: Document, shared: Overlap) -> Document:
        """A question whose memory was lost leaves the comparison, and must not do so unseen."""
        counts = {"new": shared.new, "relabelled": shared.relabelled, "no longer scored": shared.gone}
        left_out = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        before, now = (report["dataset"]["items"] for report in (self.report, document))
        text = (
            f"changed since the baseline (memories: {before:,}, now {now:,}); "
            f"questions compared: {len(shared.pairs):,}{left_out and f'; not compared: {left_out}'}"
        )
        lost = shared.relabelled + shared.gone
        found = {"shared": len(shared.pairs), "new": shared.new, "relabelled": shared.relabelled}
        verdict = {"passed": True, "weak": lost > LARGE_DROP * (lost + len(shared.pairs)), "text": text}
        return {"kind": "overlap", "system": "data", **found, "gone": shared.gone, **verdict}

    def _fault(self, test: PairedTest, p: float) -> str:
        drop = round(-test.difference, 9)
        if self.max_drop is not None and drop > self.max_drop:
            return f", past --max-drop {self.max_drop:g}"
        if drop > 0 and p < ALPHA:
            return ", a significant regression"
        if self.max_drop is None and drop > LARGE_DROP:
            return f", past the default --max-drop {LARGE_DROP:g}"
        if self.max_drop is None and drop > 0 and test.interval.low < -LARGE_DROP:
            return f"{_too_weak(test)} (label more questions, or accept small drops with --max-drop)"
        return ""

    def _doubt(self, test: PairedTest, a: list[float], b: list[float], alpha: float) -> str:
        """Why a check that passes should not be trusted."""
        if test.interval.low < -max(LARGE_DROP, self.max_drop or 0):
            return _too_weak(test)
        if test.difference < 0 and paired_test(a, b, [0] * len(a)).p < alpha:
            return ", a clear drop on these questions, but in too few haystacks to judge"
        return ""

    def _columns(
        self, document: Document, tested: Sequence[str], ks: Sequence[int], pairs: Mapping[str, str]
    ) -> Iterator[tuple[tuple[str, str], tuple[list[float], list[float], list[str]]]]:
        for name, system in systems_under_test(document).items():
            earlier = self._counterpart(name, tested)
            metrics = [f"{measure}@{k}" for k in self._shared(ks) for measure in _MEASURES]
            if system["rewrites"] or earlier.get("rewrites"):
                metrics = [BUDGET_METRIC]
            now = {id: system["questions"][id] for id in pairs}
            before = {id: earlier["questions"].get(then, {"metrics": {}}) for id, then in pairs.items()}
            if any(metric not in row["metrics"] for row in before.values() for metric in metrics):
                raise InvalidInput(f"{self.path} scored other questions or metrics. Make a new baseline.")
            for metric in metrics:
                yield (name, metric), pair({"questions": now}, {"questions": before}, metric)

    def _shared(self, ks: Sequence[int]) -> list[int]:
        return [k for k in sorted(set(ks)) if str(k) in self.report["configuration"]["cutoffs"]]

    def _counterpart(self, name: str, tested: Sequence[str]) -> Document:
        """The system of that name; or, when one system replaces another, the only one under test."""
        scored, candidates = scored_systems(self.report), list(systems_under_test(self.report).values())
        if name in scored:
            return scored[name]
        if name not in self.report["systems"] and len(tested) == len(candidates) == 1:
            return candidates[0]
        raise InvalidInput(
            f"{self.path} has no scores for {name}, only for {list(scored)}. Make a new baseline."
        )


def _too_weak(test: PairedTest) -> str:
    return f", too weak to judge: the drop may be as large as {-test.interval.low:.3f}"


def _is_report(report: Document) -> bool:
    try:
        return (
            isinstance(report["dataset"]["sha256"], str)
            and isinstance(report["dataset"]["items"], int)
            and all(
                isinstance(part, str)
                for row in rows_of_report(report).values()
                for part in (row["haystack"], row["query_hash"] or "", *row["expected"])
            )
            and all(isinstance(label, str) for label in report["configuration"]["cutoffs"])
            and all("baseline" in system for system in report["systems"].values())
            and all(
                isinstance(value, int | float)
                for system in scored_systems(report).values()
                for question in system["questions"].values()
                for value in question["metrics"].values()
            )
        )
    except (KeyError, TypeError, AttributeError):
        return False
