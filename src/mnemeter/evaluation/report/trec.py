"""Judgments and runs in TREC's format, so that any other scorer can check ours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from mnemeter.evaluation.datasets.dataset import Dataset
from mnemeter.evaluation.run.outcome import Evaluation, SystemResult


@lru_cache(maxsize=4096)  # an uncut run repeats every id for every question
def _field(name: str) -> str:
    """Columns are split at white space, so ids are percent-encoded."""
    return quote(name, safe=":", errors="surrogatepass")


def _judgments(dataset: Dataset) -> Iterator[str]:
    for haystack in dataset.haystacks():
        for question in haystack.questions:
            for source_id in sorted(haystack.source_ids[item_id] for item_id in question.relevant):
                yield f"{_field(question.id)} 0 {_field(source_id)} 1\n"


def _run(result: SystemResult) -> Iterator[str]:
    """Scorers sort by score and ignore the rank, so the score counts down."""
    tag = _field(result.spec.name)
    for row in result.scored:
        question, ranking = _field(row.retrieval.question.id), row.retrieval.ranking
        for rank, source_id in enumerate(ranking, 1):
            yield f"{question} Q0 {_field(source_id)} {rank} {len(ranking) + 1 - rank} {tag}\n"


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(lines)


def write_trec_files(evaluation: Evaluation, folder: Path) -> None:
    _write(folder / "qrels.trec", _judgments(evaluation.dataset))
    for result in evaluation.systems.values():
        path = folder / "runs" / f"{result.spec.file_stem}.trec"
        if result.failure:
            path.unlink(missing_ok=True)  # an earlier run's file must not pass for this one's
        else:
            _write(path, _run(result))
