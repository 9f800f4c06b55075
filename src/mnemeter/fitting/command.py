"""From data sets to a weights file."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mnemeter.evaluation import load_dataset
from mnemeter.fitting.examples import collect, load
from mnemeter.fitting.training import Recipe, fit, signal_names
from mnemeter.fitting.validation import ablation, cross_validation, left_out
from mnemeter.model.errors import InvalidInput
from mnemeter.recall.ranking.catalogue import KINDS


def fit_weights(
    paths: Sequence[Path], output: Path, *, validate: bool, progress: Callable[[str], object]
) -> dict[str, Any]:
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InvalidInput(f"Cannot write {output}; give a file in a folder that exists.")
    datasets = [load_dataset(path) for path in paths]
    loaded = load(datasets, progress)
    progress("Collecting signals")
    examples = collect(loaded)
    answered = {example.haystack for example in examples if example.relevant.any()}
    if len(answered) < 1 + validate:
        raise InvalidInput("Too few labelled haystacks: fitting needs one, and --validate two.")
    progress("Fitting")
    weights = {
        "fitted_on": [{"name": one.name, "sha256": one.sha256, "licence": one.licence} for one in datasets],
        "models": {kind: fit(examples, signal_names(examples, kind), Recipe()).to_dict() for kind in KINDS},
    }
    output.write_text(json.dumps(weights, separators=(",", ":")) + "\n", encoding="utf-8")
    if not validate:
        return {}
    progress("Cross-validating")
    names = [one.name for one in datasets] if len(datasets) > 1 else []
    return cross_validation(loaded, examples) | {
        "whole_set_left_out": {name: left_out(loaded, examples, name) for name in names},
        "ablation_recall@10": ablation(examples),
    }
