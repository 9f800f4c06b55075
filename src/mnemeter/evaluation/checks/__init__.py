"""Behavioural suites that exercise the engine through its public API."""

from mnemeter.evaluation.checks.checking import SUITES, SuiteResult, run_suites

__all__ = ["SUITES", "SuiteResult", "run_suites"]
