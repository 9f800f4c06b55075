"""Find a data set's format from its content and read it. A new format is one module and a row in FORMATS."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path

from mnemeter.evaluation.datasets import beam, beir, locomo, longmemeval, membrane, native
from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.datasets.json_files import first_object
from mnemeter.model.errors import InvalidInput

# Each module has `matches(first_object)` and `load(path)`.
FORMATS = (locomo, longmemeval, beam, membrane, native)
_BUNDLED = Path(__file__).parent.parent / "bundled"


def load_dataset(path: str | PathLike[str] | None = None, *, audit: Path | None = None) -> Dataset:
    """Open the data set at `path`, or the bundled one. `audit` holds corrections to LoCoMo's evidence."""
    if audit is not None:
        file = Path(path or ".").expanduser()
        if file.is_dir() or not locomo.matches(first_object(file)):
            raise InvalidInput("--audit corrects LoCoMo's labels, and this data is not LoCoMo. Leave it out.")
        return locomo.load(file, audit)
    if path is None:
        return _load_bundled()
    path = Path(path).expanduser()
    if beir.is_part(path):
        return beir.load(path)
    if path.is_dir():
        return beam.load(path)
    first = first_object(path)
    for data_format in FORMATS:
        if data_format.matches(first):
            dataset: Dataset = data_format.load(path)
            return dataset
    raise InvalidInput(
        f"{path} is not LoCoMo, BEAM, BEIR, LongMemEval, Membrane or mnemeter JSONL: its first object has "
        f"the fields {sorted(first.keys() - {'type'})} and the type {first['type']!r}. "
        'For your own data, write lines like {"type": "memory", "id": "m1", "text": "…"} and '
        '{"type": "question", "id": "q1", "query": "…", "should_return": ["m1"]}.'
    )


def _load_bundled() -> Dataset:
    """Three haystacks of 113 to 117 memories. Any match with a real person or company is chance.

    Only memories that state the answer are labelled, not turns that raise the subject. In 12 of the 23
    changed facts the old and new memories share a `key`; in the rest only text and time show the change.
    """
    dataset = native.load(*(_BUNDLED / f"{part}.jsonl" for part in ("software", "support", "assistant")))
    return replace(
        dataset,
        name="mnemeter demonstration set",
        labelled_by="model-written and model-labelled: for demonstration and regression, "
        "not evidence against rivals",
        licence="MIT",
    )
