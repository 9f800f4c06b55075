"""Write an evaluation's files. `document` decides what is reported; the other modules only lay it out."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mnemeter.evaluation.report.document import build_document
from mnemeter.evaluation.report.page import render_page
from mnemeter.evaluation.report.trec import write_trec_files
from mnemeter.evaluation.run.outcome import Evaluation
from mnemeter.evaluation.scoring.score_columns import Document
from mnemeter.model.errors import InvalidInput

if TYPE_CHECKING:
    from mnemeter.evaluation.gate import Gate


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(
            f"Cannot write the report to {folder}: {error.strerror}. Choose another --output-dir."
        ) from error


def prepare_folder(folder: Path) -> None:
    """Call before a long run, so that a wrong path does not waste it."""
    with _writing_to(folder):
        (folder / "runs").mkdir(parents=True, exist_ok=True)


def write_report(
    evaluation: Evaluation,
    folder: str | PathLike[str],
    *,
    gate: Gate | None = None,
    include_text: bool = True,
) -> Document:
    """Write report.json, report.html, qrels.trec and runs/NAME.trec. Returns what report.json holds.

    - `dataset`, `configuration`, `definitions`: what was measured, and how.
    - `summary`, `warnings`, `limitations`: what it shows, and what may mislead.
    - `comparisons`: paired tests, each with `difference`, `low`, `high`, `p`, `p_holm` and `significant`.
    - `gate`: `passed`, `lines` and `checks`, if there is a gate.
    - `texts`: questions, answers and the first 300 characters of items, with `include_text`.
    - `systems.NAME`: `config`, then either `failure` or `metrics` (each with `mean`, `low`, `high` and `n`),
      `categories`, `questions`, `abstention`, `runs` and `timings`. Scores are those of the first run.
      The first system to use a model pays for loading it.

    Ids and names in the TREC files are percent-encoded. Run files of other systems stay as they were.
    """
    folder = Path(folder)
    document = build_document(evaluation, include_text=include_text)
    if gate:
        document["gate"] = gate.judge(document)
    prepare_folder(folder)
    with _writing_to(folder):
        (folder / "report.json").write_text(json.dumps(document, indent=1) + "\n", "utf-8")
        (folder / "report.html").write_text(render_page(document), "utf-8", errors="replace")
        write_trec_files(evaluation, folder)
    return document
