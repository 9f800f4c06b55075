"""A TREC run file, scored as if it were a system."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from mnemeter.evaluation.datasets.dataset import Dataset, Haystack, Item
from mnemeter.evaluation.datasets.json_files import sha256_of
from mnemeter.evaluation.systems.protocol import SystemSpec
from mnemeter.files.text import text_lines
from mnemeter.model.errors import InvalidInput

_SEE_QRELS = "Use the ids in the qrels.trec that `mnemeter eval` writes for this data set."


class RunFile:
    """Looks rankings up by the question's id, which no live system is shown."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rankings = _read(path)

    def add(self, items: Sequence[Item]) -> None:
        """The ranking is already made."""

    def search(self, query: str, k: int) -> list[str]:
        raise InvalidInput(f"{self._path} holds rankings by question id, and cannot answer a new query.")

    def ranking(self, question_id: str, item_ids: Mapping[str, str]) -> list[str]:
        """`item_ids` maps the data set's ids to the opaque ones."""
        ranking = []
        for name in self._rankings.get(question_id, ()):
            if (item_id := item_ids.get(name) or item_ids.get(unquote(name))) is None:
                raise InvalidInput(
                    f"{self._path} ranks {name!r} for {question_id!r}, whose haystack has no such item. "
                    + _SEE_QRELS
                )
            ranking.append(item_id)
        return ranking

    def check(self, dataset: Dataset) -> None:
        if not any(self._covers(haystack) for haystack in dataset.haystacks()):
            raise InvalidInput(f"{self._path} names no question of {dataset.name}. {_SEE_QRELS}")

    def _covers(self, haystack: Haystack) -> bool:
        return any(question.id in self._rankings for question in haystack.questions)


def run_file_system(name: str, path: Path) -> SystemSpec:
    run = RunFile(path)
    config = {"run file": path.name, "sha256": sha256_of([path])}
    return SystemSpec(name, lambda: run, config, check=run.check, timed=())


def _read(path: Path) -> dict[str, list[str]]:
    """Ordered as trec_eval does: by score, then by id, both descending. The rank column is ignored."""
    rows: dict[str, list[tuple[float, str]]] = {}
    for number, line in enumerate(text_lines(path), 1):
        fields = line.split()
        if fields and not fields[0].startswith("#"):
            score = _score(fields, f"{path}, line {number}")
            rows.setdefault(fields[0], []).append((score, fields[2]))
    rankings = {key: [name for _, name in sorted(row, reverse=True)] for key, row in rows.items()}
    return {unquote(key): ranking for key, ranking in rankings.items()} | rankings


def _score(fields: list[str], place: str) -> float:
    try:
        if len(fields) == 6 and not math.isnan(score := float(fields[4])):
            return score
    except ValueError:
        pass
    raise InvalidInput(f"{place} is not a line of a TREC run. Write: question Q0 item rank score tag.")
