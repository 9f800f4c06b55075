"""The harness: data sets, systems under test, measures and reports."""

from mnemeter.evaluation.datasets import load_dataset
from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item, Query, Question, Trust
from mnemeter.evaluation.report import write_report
from mnemeter.evaluation.run.outcome import Evaluation
from mnemeter.evaluation.run.runner import evaluate
from mnemeter.evaluation.systems import Rewritten, System, SystemSpec, resolve_systems

__all__ = [
    "Dataset",
    "Evaluation",
    "Haystack",
    "Item",
    "Query",
    "Question",
    "Rewritten",
    "System",
    "SystemSpec",
    "Trust",
    "evaluate",
    "load_dataset",
    "resolve_systems",
    "write_report",
]
