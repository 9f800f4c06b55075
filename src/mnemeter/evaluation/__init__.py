"""The harness: data sets, systems under test, measures and reports."""

from mnemeter.evaluation.data import Dataset, Haystack, Item, Query, Question, Trust
from mnemeter.evaluation.datasets import load_dataset

__all__ = ["Dataset", "Haystack", "Item", "Query", "Question", "Trust", "load_dataset"]
